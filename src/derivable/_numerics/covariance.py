"""Factor a covariance once when many points share it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..generated.gaussian import (
    FullLogpdfGradResult,
    factored_logpdf_grad,
    full_factors,
    full_logpdf_grad,
    summed_cov_gradient,
)
from .arguments import signature_of
from .call import Call
from .dispatch import evaluate

#: Below this many numbers in the points and in the means, a second call costs more than it saves.
FEW = 4096


def _is_large(value: Any) -> bool:
    return type(value) is np.ndarray and value.size > FEW


def evaluate_full(
    whole: Callable[..., Any],
    factored: Callable[..., Any],
    *values: Any,
    stretch: tuple[str, ...] = (),
) -> Any:
    """Evaluate `whole`, which takes `cov`, or else `factored`, which takes its factors instead."""
    if not (_is_large(values[0]) or _is_large(values[1])):
        return evaluate(whole, *values, stretch=stretch)
    call = Call(whole, values, stretch)
    given = {parameter.name: value for parameter, value in call.arrays(call.arguments)}
    names = [parameter.name for parameter in call.signature.parameters]
    rank = len(call.signature.parameters[names.index("cov")].axes)
    if call.xp is not np or math.prod(given["cov"].shape[:-rank]) >= math.prod(call.layout.batch):
        return evaluate(whole, *values, stretch=stretch)
    given |= evaluate(full_factors, given["cov"])._asdict()
    return evaluate(factored, *(given[p.name] for p in signature_of(factored).parameters))


def evaluate_gradient(x: Any, mean: Any, cov: Any) -> Any:
    """`full_logpdf_grad`. Where many points share one `cov`, its gradient is one matrix product."""
    if not _is_large(x):
        return evaluate(full_logpdf_grad, x, mean, cov)
    call = Call(full_logpdf_grad, (x, mean, cov))
    x, mean, cov = call.given
    if call.xp is not np or cov.ndim > 2 or x.shape[:-1] != call.layout.batch:
        return evaluate(full_logpdf_grad, x, mean, cov)
    _, whitening, log_det = evaluate(full_factors, cov)
    found = evaluate(factored_logpdf_grad, x, mean, whitening, log_det)
    with np.errstate(all="ignore"):
        by_cov = summed_cov_gradient(found.x.reshape(-1, x.shape[-1]), whitening)
    return FullLogpdfGradResult(**found._asdict(), cov=by_cov)
