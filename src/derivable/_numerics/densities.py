"""From log-densities to densities."""

import numpy as np
from array_api_compat import array_namespace, is_dask_array

from .support import Array


def from_log(log_density: Array) -> Array:
    """The exponential, in the array's own library. It overflows to infinity without a warning."""
    if is_dask_array(log_density):
        return log_density.map_blocks(from_log, dtype=log_density.dtype)
    with np.errstate(over="ignore", under="ignore"):
        return array_namespace(log_density).exp(log_density)
