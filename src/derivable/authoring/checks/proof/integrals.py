"""Standard definite integrals, on which SymPy's general methods are slow or fail."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy import gamma, oo, pi

Test = Callable[[sp.Expr], bool]


def standard(
    term: sp.Expr, x: sp.Symbol, ends: tuple[sp.Expr, sp.Expr], nonnegative: Test
) -> sp.Expr | None:
    """The integral of one term of a normal form, if it is in the table and converges."""
    if ends in ((0, pi), (-1, 1)):
        return _over_angles(term, x, ends, nonnegative)
    if ends not in ((-oo, oo), (0, oo)) or not (found := _read(term, x, [x])):
        return None
    (power,), exponent = found
    quadratic = exponent.as_poly(x)
    if ends[0] == -oo and quadratic and quadratic.degree() == 2 and power.is_Integer:
        rate, drift = -quadratic.nth(2), quadratic.nth(1)
        if power >= 0 and nonnegative(rate):
            q = sp.Dummy()
            return (sp.sqrt(pi / rate) * sp.exp(q**2 / (4 * rate))).diff(q, power).subs(q, drift)
    rate, order = (-exponent).as_coeff_exponent(x)
    simple = ends[0] == 0 and not rate.has(x) and order.is_positive
    if simple and nonnegative(rate) and power != -1 and nonnegative(power + 1):
        return gamma((power + 1) / order) / (order * rate ** ((power + 1) / order))
    return None


def _read(
    term: sp.Expr, x: sp.Symbol, bases: list[sp.Expr]
) -> tuple[list[sp.Expr], sp.Expr] | None:
    """The power of each base and the exponent of e, if the term is made of just these."""
    powers, exponent = dict.fromkeys(bases, sp.S.Zero), sp.S.Zero
    for factor in sp.Mul.make_args(term):
        base, power = factor.as_base_exp()
        constant, varying = power.as_independent(x, as_Add=False)
        if base is sp.E and isinstance(varying, sp.log) and varying.args[0] in powers:
            powers[varying.args[0]] += constant
        elif base is sp.E:
            exponent += power
        elif base in powers and not power.has(x):
            powers[base] += power
        elif factor != 1:
            return None
    return list(powers.values()), exponent


def _over_angles(
    term: sp.Expr, x: sp.Symbol, ends: tuple[sp.Expr, sp.Expr], nonnegative: Test
) -> sp.Expr | None:
    """sinᵃ · cosᵐ · exp(k·cos) over (0, π), or the same in terms of the cosine over (-1, 1)."""
    cosine = sp.cos(x) if ends[0] == 0 else x
    sines = [sp.sin(x)] if ends[0] == 0 else [1 - x, 1 + x]
    if not (found := _read(term, x, [cosine, *sines])):
        return None
    (m, *powers), exponent = found
    a, k = powers[0] if ends[0] == 0 else sum(powers) + 1, sp.expand(exponent / cosine)
    if len(set(powers)) > 1 or k.has(x) or a == -1 or not nonnegative(a + 1):
        return None
    if not (m.is_integer and m.is_nonnegative):
        return None
    if k == 0:
        # Euler's Beta integral.
        return sp.beta((m + 1) / 2, (a + 1) / 2) if m.is_even else (sp.S.Zero if m.is_odd else None)
    if not (m.is_Integer and nonnegative(k)) or sp.S(a).is_number:
        return None
    # Poisson's integral for the modified Bessel function, and its derivatives in k.
    q = sp.Dummy(positive=True)
    poisson = sp.sqrt(pi) * gamma((a + 1) / 2) * (2 / q) ** (a / 2) * sp.besseli(a / 2, q)
    return poisson.diff(q, m).subs(q, k)


def worth_trying(expr: sp.Expr) -> bool:
    """False for the integrands that SymPy is known to spend long on and then give up."""
    for integral in expr.atoms(sp.Integral):
        for part in integral.function.atoms(sp.Pow, sp.Function):
            inside = part.base if part.is_Pow else part
            awkward = (
                part.is_Pow and not part.exp.is_Integer and (inside.is_Add or inside.is_Function)
            )
            special = isinstance(part, (sp.hyper, sp.besseli, sp.besselk, sp.erf, sp.erfc))
            if (awkward or special) and inside.has(*integral.variables):
                return False
    return True
