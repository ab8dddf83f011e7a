"""Branch-free exp, log and their relatives on SIMD vectors, to within 3 units in the last place.

LLVM would call the C library once an element. These versions keep its treatment of NaN, infinity,
zero and subnormal numbers. Every coefficient is computed here, in exact arithmetic.
"""

import math
from decimal import Context
from fractions import Fraction
from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import cheb2poly

from .vectors import Vector

LOG_2 = Fraction(Context(prec=50).ln(2))
# Euler's series, which gains a bit a term.
HALF_PI = sum((Fraction(2**j, (2 * j + 1) * math.comb(2 * j, j)) for j in range(160)), Fraction())

#: `sin` and `cos` hold for angles up to this size.
LARGEST_ANGLE = 100


def _economised(series: list[Fraction], radius: Fraction, error: float) -> list[Fraction]:
    """Shorten a series on [−radius, radius], by Chebyshev terms that sum to under `error`."""
    series = list(series)
    while True:
        degree = len(series) - 1
        chebyshev = [round(c) for c in cheb2poly([0] * degree + [1])]
        amplitude = series[-1] * radius**degree / chebyshev[-1]
        error -= abs(float(amplitude))
        if error < 0:
            return series
        series = [series[j] - amplitude * chebyshev[j] / radius**j for j in range(degree)]


@cache
def _exp_coefficients(eps: float) -> list[float]:
    """Expand (exp(r) − 1 − r)/r² for |r| ≤ log(2)/2."""
    taylor = [Fraction(1, math.factorial(j + 2)) for j in range(18)]
    return [float(c) for c in _economised(taylor, Fraction(35, 100), eps)]


@cache
def _log_coefficients(eps: float) -> list[float]:
    """Expand (2·atanh(s) − 2s)/s³ in s², for |s| ≤ (√2 − 1)/(√2 + 1)."""
    taylor = [Fraction(0) if j % 2 else Fraction(2, j + 3) for j in range(29)]
    return [float(c) for c in _economised(taylor, Fraction(172, 1000), 16 * eps)[::2]]


@cache
def _wave_coefficients(first: int, eps: float) -> list[float]:
    """Expand (cos r − 1)/r² (first = 2) or (sin r − r)/r³ (first = 3) in r², for |r| ≤ π/4."""
    taylor = [
        Fraction(-((-1) ** (j // 2)) * (1 - j % 2), math.factorial(j + first)) for j in range(21)
    ]
    return [float(c) for c in _economised(taylor, Fraction(79, 100), eps / 4)[::2]]


def _parts(constant: Fraction, x: Vector, count: int) -> list[float]:
    """Split a constant so that each part but the last, times any exponent of `x`, is exact."""
    parts = []
    for j in range(1, count):
        scale = 2 ** (j * (x.info.nmant - x.info.nexp))
        parts.append(Fraction(round(constant * scale), scale))
        constant -= parts[-1]
    return [float(part) for part in (*parts, constant)]


def _bits(x: Vector, number: float) -> int:
    return int(np.array(number, x.info.dtype).view(f"int{x.width}"))


def _reduce(x: Vector, lowest: int) -> tuple[Vector, Vector]:
    """Write exp(x) as 2ⁿ(1 + p), with n no lower than `lowest`. Return n + 2·bias and p."""
    low, high = lowest * math.log(2), (x.info.maxexp + 1) * math.log(2)
    x = x.replaced(x < low, low)
    x = x.replaced(x > high, high)
    # Adding this rounds to a whole number, and leaves that number in the lowest bits.
    rounder = 1.5 * 2.0**x.info.nmant + 2 * (x.info.maxexp - 1)
    shifted = x * float(1 / LOG_2) + rounder
    n = shifted - rounder
    log_2_high, log_2_low = _parts(LOG_2, x, 2)
    r = x - n * log_2_high - n * log_2_low
    return shifted.reinterpret(), r + r * r * r.polynomial(_exp_coefficients(float(x.info.eps)))


def _two_factors(biased: Vector) -> tuple[Vector, Vector]:
    """Split 2ⁿ in two, so that each factor is a normal number even if their product is not."""
    half = biased >> 1
    shift = biased.info.nmant
    return (half << shift).reinterpret(), ((biased - half) << shift).reinterpret()


def exp(x: Vector) -> Vector:
    biased, p = _reduce(x, x.info.minexp - x.info.nmant - 2)
    first, second = _two_factors(biased)
    return (p * first + first) * second


def expm1(x: Vector) -> Vector:
    biased, p = _reduce(x, -x.info.nmant - 3)
    first, second = _two_factors(biased)
    # 2ⁿp + (2ⁿ − 1), with the second factor taken out so that nothing overflows early.
    reciprocal = (_bits(x, 2.0 ** (x.info.maxexp - 1)) - second.reinterpret()).reinterpret()
    return ((p * first + (first - reciprocal)) * second).replaced(x.equals(0), x)


def log(x: Vector) -> Vector:
    return _log_plus(x, None)


def log1p(x: Vector) -> Vector:
    rounded = x + 1
    return _log_plus(rounded, (x - (rounded - 1)) / rounded).replaced(rounded.equals(1), x)


def _log_plus(x: Vector, correction: Vector | None) -> Vector:
    """Return log(x) plus a correction far smaller than 1."""
    digits = x.info.nmant
    subnormal = x < float(x.info.tiny)
    mantissa, n = split(x.replaced(subnormal, x * 2.0**digits))
    value = log_of_parts(mantissa, n - x.like(0).replaced(subnormal, digits), correction)
    edge = x.replaced(x < 0, math.nan).replaced(x.equals(0), -math.inf)
    return edge.replaced((x > 0) & (x < math.inf), value)


def split(x: Vector) -> tuple[Vector, Vector]:
    """Write a positive normal number as m·2ⁿ with √½ ≤ m < √2, and return m and n."""
    digits, root_half = x.info.nmant, _bits(x, math.sqrt(0.5))
    bits = x.reinterpret() + (_bits(x, 1.0) - root_half)
    mantissa = ((bits & (2**digits - 1)) + root_half).reinterpret()
    shifted = ((bits >> digits) | _bits(x, 2.0**digits)).reinterpret()
    return mantissa, shifted - (2.0**digits + x.info.maxexp - 1)


def log_of_parts(mantissa: Vector, n: Vector, correction: Vector | None = None) -> Vector:
    """Return the logarithm of a `split` number, from log(1 + f) = 2·atanh(s) and 2s = f − sf."""
    f = mantissa - 1
    s = f / (f + 2)
    square = s * s
    tail = square * square.polynomial(_log_coefficients(float(f.info.eps)))
    log_2_high, log_2_low = _parts(LOG_2, f, 2)
    small = n * log_2_low if correction is None else n * log_2_low + correction
    return n * log_2_high + (f - (s * (f - tail) - small))


def sin(x: Vector) -> Vector:
    return _wave(x, 0).replaced(x.equals(0), x)


def cos(x: Vector) -> Vector:
    return _wave(x, 1)


def _wave(x: Vector, quarter_turns: int) -> Vector:
    """Return the sine of x plus some quarter turns."""
    rounder = 1.5 * 2.0**x.info.nmant + quarter_turns
    shifted = x * float(1 / HALF_PI) + rounder
    r = x
    for part in _parts(HALF_PI, x, 3):
        r = r - (shifted - rounder) * part
    square, eps = r * r, float(x.info.eps)
    sine = (r + r * square * square.polynomial(_wave_coefficients(3, eps))).reinterpret()
    cosine = (1 + square * square.polynomial(_wave_coefficients(2, eps))).reinterpret()
    quadrant = shifted.reinterpret()
    odd = 0 - (quadrant & 1)
    sign = (quadrant >> 1) << (x.width - 1)
    return ((cosine & odd | sine & (-1 - odd)) + sign).reinterpret()


def hypot(a: Vector, b: Vector) -> Vector:
    a, b = abs(a), abs(b)
    larger = a.replaced(b > a, b)
    # Powers of two that keep the larger square well inside the normal range.
    limit, step = 2.0 ** (a.info.maxexp * 3 // 8), 2.0 ** (a.info.maxexp * 3 // 4)
    huge, tiny = larger > limit, larger < 1 / limit
    scale = a.like(1).replaced(huge, 1 / step).replaced(tiny, step)
    unscale = a.like(1).replaced(huge, step).replaced(tiny, 1 / step)
    x, y = a * scale, b * scale
    value = (x * x + y * y).intrinsic("sqrt") * unscale
    return value.replaced(a.equals(math.inf) | b.equals(math.inf), math.inf)


def ordinary(x: Vector) -> Vector:
    limit = 4 * float(x.info.tiny)
    return (x > limit) & (x < 1 / limit)
