"""The one place that chooses how a generated function is run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .call import Call
from .foreign import evaluate_foreign


def evaluate(function: Callable[..., Any], *values: Any, stretch: tuple[str, ...] = ()) -> Any:
    """Call a generated function on a user's arguments, after checking their shapes and values.

    The arguments named in `stretch` may broadcast along their trailing axes too.
    """
    call = Call(function, values, stretch)
    if call.xp is not np:
        return evaluate_foreign(call, values)
    call.check()
    return call.finish(call.run(call.arguments))
