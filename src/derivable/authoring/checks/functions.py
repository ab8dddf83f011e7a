"""The mpmath function behind each of SymPy's."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .arithmetic import Undefined, mp, real

_SAME_NAME = """exp sin cos tan cot sec csc asin acos atan acot atan2 sinh cosh tanh coth sech csch
asinh acosh atanh acoth expm1 log1p hypot log10 sign floor re im arg sinc gamma loggamma digamma
polygamma factorial binomial beta erf erfc erfi erfinv besseli besselj besselk bessely polylog
expint legendre hermite gegenbauer fibonacci harmonic zeta frac airyai
airybi ellipk ellipe"""


def _extreme(choose: Callable[..., Any], *values: Any) -> Any:
    reals = [real(value) for value in values]
    if any(value is None for value in reals):
        raise Undefined("complex numbers have no order")
    return choose(reals)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(mp, name) for name in _SAME_NAME.split()},
    "log": mp.log,
    "Abs": abs,
    "ceiling": mp.ceil,
    "conjugate": mp.conj,
    "Max": partial(_extreme, max),
    "Min": partial(_extreme, min),
    "Mod": lambda a, b: a % b,
    "KroneckerDelta": lambda a, b: int(a == b),
    "Heaviside": lambda x, at_zero: int(x > 0) if x else at_zero,
    "RisingFactorial": mp.rf,
    "FallingFactorial": mp.ff,
    "factorial2": lambda n: mp.fprod(range(int(n), 0, -2)),
    "LambertW": mp.lambertw,
    "lowergamma": lambda s, x: mp.gammainc(s, 0, x),
    "uppergamma": mp.gammainc,
    "hyper": mp.hyper,
    "meijerg": mp.meijerg,
    "exp_polar": mp.exp,
    "chebyshevt": mp.chebyt,
    "chebyshevu": mp.chebyu,
    "Ei": mp.ei,
    "Si": mp.si,
    "Ci": mp.ci,
    "Shi": mp.shi,
    "Chi": mp.chi,
    "elliptic_k": mp.ellipk,
    "elliptic_e": mp.ellipe,
    "laguerre": lambda n, x: mp.laguerre(n, 0, x),
    "assoc_laguerre": mp.laguerre,
}
