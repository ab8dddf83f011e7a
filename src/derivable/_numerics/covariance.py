"""Factor a covariance once when many points share it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..generated.gaussian import full_factors
from .arguments import signature_of
from .call import Call
from .dispatch import evaluate

#: Below this many numbers in the largest argument, a second call costs more than it saves.
FEW = 4096


def evaluate_full(
    whole: Callable[..., Any],
    factored: Callable[..., Any],
    *values: Any,
    stretch: tuple[str, ...] = (),
) -> Any:
    """Evaluate `whole`, which takes `cov`, or else `factored`, which takes its factors instead."""
    if not any(type(value) is np.ndarray and value.size > FEW for value in values):
        return evaluate(whole, *values, stretch=stretch)
    call = Call(whole, values, stretch)
    given = {parameter.name: value for parameter, value in call.arrays(call.arguments)}
    names = [parameter.name for parameter in call.signature.parameters]
    rank = len(call.signature.parameters[names.index("cov")].axes)
    if call.xp is not np or math.prod(given["cov"].shape[:-rank]) >= math.prod(call.layout.batch):
        return evaluate(whole, *values, stretch=stretch)
    given |= evaluate(full_factors, given["cov"])._asdict()
    return evaluate(factored, *(given[p.name] for p in signature_of(factored).parameters))
