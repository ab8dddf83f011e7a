"""False claims written to be hard to catch, each beside the true claim that it imitates."""

from dataclasses import dataclass, field

import sympy as sp
from sympy import Abs, I, Integral, Limit, Piecewise, Product, Rational, Sum, oo, pi

from sympy import acos, asin, atan, cos, erf, exp, gamma, log, sin, sqrt, tan, tanh  # isort: skip

from derivable import authoring as da
from derivable.authoring import Expectation, Norm, Partial, dot, sum_over


@dataclass(frozen=True)
class Claim:
    lhs: object
    relation: str
    rhs: object
    options: dict = field(default_factory=dict)

    def verdict(self):
        return da.verify(self.lhs, self.rhs, self.relation, **self.options)


def eq(lhs, rhs, **options):
    return Claim(lhs, "==", rhs, options)


def le(lhs, rhs, **options):
    return Claim(lhs, "<=", rhs, options)


x, y, t = sp.symbols("x y t", real=True)
a, b, c = sp.symbols("a b c", positive=True)
z, w = sp.symbols("z w")
h = sp.Symbol("h", nonnegative=True)
n = sp.Symbol("n", integer=True, positive=True)
k = sp.Symbol("k", integer=True)
X = sp.IndexedBase("X", real=True)
P = sp.IndexedBase("P", positive=True)
A, B = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n)

d = da.size("d")
i, j = da.index("i", d), da.index("j", d)
u, v = da.array("u", d), da.array("v", d)
s = da.array("s", d, da.POSITIVE)
e, f = da.array("e", d, da.UNIT), da.array("f", d, da.UNIT)
shares = da.array("shares", d, da.SIMPLEX)
C, M = da.array("C", (d, d), da.POSITIVE_DEFINITE), da.array("M", (d, d))
p, q = da.scalar("p", da.interval(0, 1)), da.scalar("q", da.interval(0, 1))
bell = exp(-(t**2) / 2) / sqrt(2 * pi)
noise = da.array("noise", d, da.distributed_as(bell, t))

tiny, half, det = Rational(1, 10**30), sp.S.Half, sp.Determinant
diagonal = da.Diag(da.tabulate(i, s[i] ** 2))
line, terms = (t, -oo, oo), (k, 1, n)
squared_length = Expectation(sum_over(i, (u[i] + a * noise[i]) ** 2))
plane = Integral(exp(-(x**2) - y**2 - x * y), (x, -oo, oo), (y, -oo, oo))
sine_series = sum((-1) ** m * x ** (2 * m + 1) / sp.factorial(2 * m + 1) for m in range(30))
stirling = (a - half) * log(a) - a + log(2 * pi) / 2
top_with_a_share = da.max_over(i, Piecewise((exp(u[i]), shares[i] > 0), (0, True)))
softplus = log(1 + exp(x))
bump = exp(-(10**4) * (x - Rational(73, 10)) ** 2)

#: kind -> name -> (false claim, true claim)
PAIRS = {
    "true only for positive values": {
        "root of a square": (eq(sqrt(x**2), x), eq(sqrt(x**2), Abs(x))),
        "logarithm of a square": (eq(log(x**2), 2 * log(x)), eq(log(a**2), 2 * log(a))),
        "root of a product": (
            eq(sqrt(x * y), sqrt(x) * sqrt(y)),
            eq(sqrt(a * y), sqrt(a) * sqrt(y)),
        ),
        "cube root": (eq((x**3) ** Rational(1, 3), x), eq((a**3) ** Rational(1, 3), a)),
        "arctangents": (eq(atan(x) + atan(1 / x), pi / 2), eq(atan(a) + atan(1 / a), pi / 2)),
        "triangle": (eq(Abs(x + y), Abs(x) + Abs(y)), le(Abs(x + y), Abs(x) + Abs(y))),
        "scaled norm": (eq(Norm(x * u), x * Norm(u)), eq(Norm(x * u), Abs(x) * Norm(u))),
        "scaled bell": (
            eq(Integral(exp(-(x**2) * t**2), line), sqrt(pi) / x),
            eq(Integral(exp(-(a**2) * t**2), line), sqrt(pi) / a),
        ),
        "logarithm of a product": (
            eq(log(Product(X[k], terms)), Sum(log(X[k]), terms)),
            eq(log(Product(P[k], terms)), Sum(log(P[k]), terms)),
        ),
        "scaled maximum": (
            eq(da.max_over(i, x * u[i]), x * da.max_over(i, u[i])),
            eq(da.max_over(i, a * u[i]), a * da.max_over(i, u[i])),
        ),
        "sign at zero": (eq(sp.sign(h), 1), eq(sp.sign(h) * h, h)),
    },
    "true only for small sizes": {
        "determinant as a sum": (
            eq(det(diagonal), sum_over(i, s[i] ** 2)),
            eq(det(diagonal), da.product_over(i, s[i] ** 2)),
        ),
        "scaled determinant": (eq(det(x * M), x * det(M)), eq(det(x * M), x**d * det(M))),
        "commuting matrices": (eq(A * B, B * A), eq(sp.Trace(A * B), sp.Trace(B * A))),
        "transposed product": (eq((A * B).T, A.T * B.T), eq((A * B).T, B.T * A.T)),
        "determinant from traces": (
            eq(det(M), (sp.Trace(M) ** 2 - sp.Trace(M * M)) / 2, given=[d >= 2]),
            eq(det(M), (sp.Trace(M) ** 2 - sp.Trace(M * M)) / 2, given=[sp.Eq(d, 2)]),
        ),
        "variance counted once": (
            eq(squared_length, a**2 + Norm(u) ** 2),
            eq(squared_length, d * a**2 + Norm(u) ** 2),
        ),
        "regions of a circle": (
            eq(1 + sp.binomial(n, 2) + sp.binomial(n, 4), 2 ** (n - 1)),
            eq(Sum(sp.binomial(n, k), (k, 0, n)), 2**n),
        ),
        "cubes up to six": (
            eq(Sum(k**3, terms), (n * (n + 1) / 2) ** 2 + sp.ff(n - 1, 6)),
            eq(Sum(k**3, terms), (n * (n + 1) / 2) ** 2),
        ),
        "harmonic sum": (le(Sum(1 / k, terms), 5), le(Sum(1 / k, terms), 1 + log(n))),
        "growing spheres": (
            le(pi ** (d / 2) / gamma(d / 2), pi ** ((d + 1) / 2) / gamma((d + 1) / 2)),
            le(2 * pi ** (d / 2) / gamma(d / 2), 34),
        ),
        "sum of a unit vector": (le(sum_over(i, e[i]), 3), le(sum_over(i, e[i]), sqrt(d))),
        "entropy of shares": (
            le(-sum_over(i, shares[i] * log(shares[i])), Rational(5, 2)),
            le(1 / d, sum_over(i, shares[i] ** 2)),
        ),
        "inverse by entries": (
            eq(sp.Trace(C**-1), sum_over(i, 1 / C[i, i])),
            le(sum_over(i, 1 / C[i, i]), sp.Trace(C**-1)),
        ),
    },
    "true only near zero": {
        "sixty orders of the sine": (eq(sin(x), sine_series), le(Abs(sin(x) - x), Abs(x) ** 3 / 6)),
        "arcsine of a sine": (eq(asin(sin(x)), x), eq(asin(sin(x)), x, given=[Abs(x) < 1])),
        "arctangent of a tangent": (eq(atan(tan(x / 100)), x / 100), eq(tan(atan(x)), x)),
        "geometric series": (
            eq(Sum((a / 50) ** k, (k, 0, oo)), 50 / (50 - a)),
            eq(Sum((p / 2) ** k, (k, 0, oo)), 2 / (2 - p)),
        ),
        "a clamp": (eq(sp.Min(a, 10**15), a), le(sp.Min(a, 10**15), a)),
        "second-order bound": (
            eq(exp(x), 1 + x, within=x**2),
            eq(exp(x), 1 + x, within=x**2, given=[x <= 1]),
        ),
        "power against exponential": (le(exp(a / 10**6), 2 + a**9), le(a**9, 9**9 * exp(a - 9))),
        "flat function": (eq(exp(-1000 / a**2), 0), le(exp(-1000 / a**2), a**2)),
    },
    "true only for large arguments": {
        "saturated tanh": (eq(tanh(a + 40), 1), le(tanh(a + 40), 1)),
        "saturated erf": (eq(erf(a + 9), 1), eq(erf(a + 9) + sp.erfc(a + 9), 1)),
        "softplus": (
            eq(log(1 + exp(a + 100)), a + 100),
            eq(softplus, sp.Max(x, 0) + da.log1p(exp(-Abs(x)))),
        ),
        "Stirling": (
            eq(sp.loggamma(a), stirling + 1 / (12 * a), within=1 / (400 * a**3)),
            eq(sp.loggamma(a), stirling + 1 / (12 * a), within=1 / (360 * a**3)),
        ),
        "a floor on the variance": (eq(sp.Max(a, tiny), a), eq(sp.Max(a, tiny), a, given=[a > 1])),
        "mean resultant": (
            eq(sp.coth(a + 60) - 1 / (a + 60), 1 - 1 / (a + 60)),
            eq(sp.coth(a) - 1 / a, sp.besseli(3 * half, a) / sp.besseli(half, a)),
        ),
        "logarithm against a root": (le(-log(a), 1 / a ** Rational(1, 20)), le(-log(a), 1 / a)),
    },
    "off by 1e-30 or less": {
        "a constant": (eq(sin(x) ** 2 + cos(x) ** 2, 1 + tiny), eq(sin(x) ** 2 + cos(x) ** 2, 1)),
        "a factor": (eq(gamma(a + 1), a * gamma(a) * (1 + tiny)), eq(gamma(a + 1), a * gamma(a))),
        "an exponent": (eq(sqrt(a), a ** (half + tiny)), eq(sqrt(a), exp(log(a) / 2))),
        "beside 1e80": (
            eq((a + 10**40) ** 2, a**2 + 2 * 10**40 * a + 10**80 + tiny),
            eq((a + 10**40) ** 2, a**2 + 2 * 10**40 * a + 10**80),
        ),
        "beside exp(400)": (
            eq(2 * sp.cosh(a + 400), exp(a + 400)),
            eq(2 * sp.cosh(a + 400), exp(a + 400) + exp(-a - 400)),
        ),
        "a hidden epsilon": (eq(log(a + tiny**3), log(a)), le(log(a), log(a + tiny**3))),
        "in an integral": (
            eq(Integral(t**2 * bell, line), 1 + tiny),
            eq(Integral(t**2 * bell, line), 1),
        ),
        "in a double integral": (eq(plane, 2 * pi / sqrt(3) + tiny), eq(plane, 2 * pi / sqrt(3))),
        "in a series": (
            eq(Sum(1 / n**2, (n, 1, oo)), pi**2 / 6 - tiny),
            eq(Sum(1 / n**2, (n, 1, oo)), pi**2 / 6),
        ),
        "in a derivative": (
            eq(Partial(a**a, a), a**a * (log(a) + 1 + tiny)),
            eq(Partial(a**a, a), a**a * (log(a) + 1)),
        ),
        "in a limit": (
            eq(Limit((1 + x / a) ** a, a, oo), exp(x) + tiny),
            eq(Limit((1 + x / a) ** a, a, oo), exp(x)),
        ),
        "in a matrix": (
            eq(C * (C + tiny * sp.Identity(d)) ** -1, sp.Identity(d)),
            eq(da.Cholesky(C) * da.Cholesky(C).T, C),
        ),
        "Ramanujan's constant": (
            eq(log(640320**3 + 744) / sqrt(163), pi),
            eq(4 * atan(Rational(1, 5)) - atan(Rational(1, 239)), pi / 4),
        ),
        "a near miss by 1e-42": (
            eq(Sum(exp(-(k**2) / 10), (k, -oo, oo)), sqrt(10 * pi)),
            eq(Sum(exp(-(k**2) * pi), (k, -oo, oo)), pi ** Rational(1, 4) / gamma(Rational(3, 4))),
        ),
    },
    "wrong across a branch cut": {
        "logarithm of an exponential": (eq(log(exp(z)), z), eq(exp(log(z)), z)),
        "logarithm of a reciprocal": (eq(log(1 / z), -log(z)), eq(log(1 / a), -log(a))),
        "root of a reciprocal": (eq(sqrt(1 / z), 1 / sqrt(z)), eq(sqrt(z) ** 2, z)),
        "conjugate of a root": (
            eq(sp.conjugate(sqrt(z)), sqrt(sp.conjugate(z))),
            eq(sp.conjugate(exp(z)), exp(sp.conjugate(z))),
        ),
        "power of a power": (eq(exp(z) ** w, exp(z * w)), eq(exp(x) ** w, exp(x * w))),
        "modulus": (eq(Abs(z) ** 2, z**2), eq(Abs(z) ** 2, z * sp.conjugate(z))),
        "winding": (eq(log(exp(I * x / 9)), I * x / 9), eq(log(exp(I * p)), I * p)),
        "sum of arctangents": (
            eq(atan(a) + atan(b), atan((a + b) / (1 - a * b))),
            eq(atan(p) + atan(q), atan((p + q) / (1 - p * q))),
        ),
        "angle of a point": (eq(sp.atan2(y, x), atan(y / x)), eq(sp.atan2(y, a), atan(y / a))),
        "inverse cosh": (
            eq(sp.acosh(x), log(x + sqrt(x**2 - 1))),
            eq(sp.acosh(x), log(x + sqrt(x - 1) * sqrt(x + 1))),
        ),
        "arccosine": (eq(acos(cos(4 * p)), 4 * p), eq(acos(cos(3 * p)), 3 * p)),
        "log-gamma": (eq(sp.loggamma(x), log(gamma(x))), eq(sp.loggamma(a), log(gamma(a)))),
    },
    "an inequality that fails in a corner": {
        "powers below one": (le(a, a**2 + Rational(2499, 10000)), le(a, a**2 + Rational(1, 4))),
        "a tangent moved": (le(1 + x + tiny, exp(x)), le(1 + x, exp(x))),
        "a tangent off the grid": (
            le(3 * x - 3 * log(3) + 3 + Rational(1, 10**12), exp(x)),
            le(3 * x - 3 * log(3) + 3, exp(x)),
        ),
        "means on the diagonal": (
            le(sqrt(a * b) * (1 + Rational(1, 10**9)), (a + b) / 2),
            le(sqrt(a * b), (a + b) / 2),
        ),
        "a valley": (
            le(Rational(1, 10**6), (x - sqrt(5)) ** 2 + (y - x * sqrt(7)) ** 2),
            le(0, (x - sqrt(5)) ** 2 + (y - x * sqrt(7)) ** 2),
        ),
        "Nesbitt": (
            le(Rational(1501, 1000), a / (b + c) + b / (a + c) + c / (a + b)),
            le(3 * half, a / (b + c) + b / (a + c) + c / (a + b)),
        ),
        "self power": (le(Rational(6923, 10000), a**a), le(Rational(6922, 10000), a**a)),
        "minimum of gamma": (
            le(Rational(88561, 10**5), gamma(a)),
            le(Rational(8856, 10**4), gamma(a)),
        ),
        "a narrow bump": (le(bump, half), le(bump, 1)),
        "aligned directions": (le(dot(e, f), 1 - tiny, given=[d >= 3]), le(dot(e, f), 1)),
        "a vertex of the simplex": (
            le(sum_over(i, shares[i] ** 2), 1 - tiny, given=[d >= 3]),
            le(sum_over(i, shares[i] ** 2), 1),
        ),
        "Pinsker's constant": (
            le(
                Rational(201, 100) * (p - q) ** 2, p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))
            ),
            le(2 * (p - q) ** 2, p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))),
        ),
        "strict at a tie": (
            Claim(2 * x * y, "<", x**2 + y**2),
            Claim(2 * x * y, "<", x**2 + y**2 + 1),
        ),
        "near the end of a range": (le(-log(1 - p), 40), le(p, -log(1 - p))),
    },
    "wrong at a switch or a single point": {
        "a thin case": (
            eq(Piecewise((0, Abs(x - 37) < tiny), (x, True)), x),
            eq(Piecewise((37, sp.Eq(x, 37)), (x, True)), x),
        ),
        "the switch itself": (
            eq(Piecewise((1, a < 25), (0, True)), Piecewise((1, a <= 25), (0, True))),
            eq(Piecewise((a, a < 25), (25, True)), sp.Min(a, 25)),
        ),
        "an irrational switch": (
            eq(
                Piecewise((1, a**2 < 200), (0, True)),
                Piecewise((1, a < Rational(141421, 10**4)), (0, True)),
            ),
            eq(Piecewise((1, a**2 < 200), (0, True)), Piecewise((1, a < sqrt(200)), (0, True))),
        ),
        "floor and ceiling": (eq(sp.ceiling(x), sp.floor(x) + 1), eq(sp.ceiling(x), -sp.floor(-x))),
        "one index": (
            eq(Partial(Norm(u) ** 2 * u[j], u[i]), 2 * u[i] * u[j]),
            eq(Partial(Norm(u) ** 2, u[i]), 2 * u[i]),
        ),
        "one size": (
            eq(Piecewise((0, sp.Eq(d, 17)), (Norm(v), True)), Norm(v)),
            eq(Piecewise((Abs(v[1]), sp.Eq(d, 1)), (Norm(v), True)), Norm(v)),
        ),
    },
    "a side has no value": {
        "divergent for some rates": (
            eq(Integral(exp(-x * a), (a, 0, oo)), 1 / x),
            eq(Integral(exp(-b * a), (a, 0, oo)), 1 / b),
        ),
        "mean of a Cauchy": (
            eq(Integral(t / (1 + t**2), line), 0),
            eq(Integral(1 / (1 + t**2), line), pi),
        ),
        "through a pole": (
            eq(Integral(1 / t, (t, -1, 1)), 0),
            eq(Integral(1 / sqrt(p), (p, 0, 1)), 2),
        ),
        "Grandi's series": (
            eq(Sum((-1) ** k, (k, 0, oo)), half),
            eq(Sum((-1) ** (n + 1) / n, (n, 1, oo)), log(2)),
        ),
        "a weight of zero": (
            eq(top_with_a_share, da.max_over(i, exp(u[i]))),
            le(top_with_a_share, da.max_over(i, exp(u[i]))),
        ),
        "a missing case": (
            eq(Piecewise((x, x < 1000)), x),
            eq(Piecewise((x, x < 1000)), x, given=[x < 1000]),
        ),
        "the same nonsense twice": (
            eq(Integral(exp(t**2), line), Integral(exp(x**2), (x, -oo, oo))),
            eq(Integral(exp(-(t**2)), line), Integral(exp(-(x**2)), (x, -oo, oo))),
        ),
        "a singular matrix": (
            eq(da.group(u * u.T) ** -1 * u * u.T, sp.Identity(d)),
            eq(da.group(C + u * u.T) ** -1 * (C + u * u.T), sp.Identity(d)),
        ),
        "impossible conditions": (
            eq(a, 2 * a, given=[a > 2, a < 1]),
            eq(a, 2 * b, given=[sp.Eq(b, a / 2)]),
        ),
        "a limit from two sides": (
            eq(Limit(Abs(x) / x, x, 0, "+-"), 1),
            eq(Limit(sin(x) / x, x, 0, "+-"), 1),
        ),
    },
}
