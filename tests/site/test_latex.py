import re

import pytest
import sympy as sp

from derivable import authoring as a
from derivable.authoring.latex import latex, pieces
from derivable.authoring.ledger import Ledger, recording

d, K = a.size("d"), a.size("K")
i, k = a.index("i", d), a.index("k", K)
x, mu = a.array("point", d, latex="x"), a.array("centre", d, latex=r"\mu")
means = a.array("centres", (K, d), latex=r"\mu")
C = a.array("C", (d, d), a.POSITIVE_DEFINITE)
t, u, kappa = a.scalar("t1", latex="t"), a.scalar("u1", latex="u"), a.scalar("kappa", a.POSITIVE)
with recording(Ledger(checking=False)):
    z = a.define("z", "z_p", x[i] - mu[i])
    m2 = a.define("m2", "m^2", a.sum_over(i, z**2))
    c = a.define("c", "C_d", kappa**d, of=[kappa])
    difference = a.define("difference", "t - u", t - u)

CASES = [
    (sp.expand((t - u) ** 2), "t^{2} - 2 t u + u^{2}"),
    (1 + t + t**2 / 3, r"1 + t + \frac{t^{2}}{3}"),
    (u - t, "u - t"),
    ((d - 1) / 2, r"\frac{d - 1}{2}"),
    (-(t + u) / 2, r"-\frac{t + u}{2}"),
    (-d * sp.log(2 * sp.pi) / 2, r"-\frac{d}{2} \log(2 \pi)"),
    (t * (-u - kappa), r"-t (u + \kappa)"),
    (1 / sp.sqrt(2 * sp.pi), r"\frac{1}{\sqrt{2 \pi}}"),
    (kappa ** (d / 2 - 1) / (2 * sp.pi) ** (d / 2), r"\frac{\kappa^{d/2 - 1}}{(2 \pi)^{d/2}}"),
    (sp.exp(-(t**2) / 2), "e^{-t^{2}/2}"),
    (sp.exp(t / (2 * u)), "e^{t/(2 u)}"),
    (sp.log(t) ** 2, r"(\log t)^{2}"),
    ((-2) ** d, "(-2)^{d}"),
    (3 * 2**d, r"3 \cdot 2^{d}"),
    (a.as_scalar((x - mu).T * C**-1 * (x - mu)), r"(x - \mu)^{\top} C^{-1} (x - \mu)"),
    (sp.log(sp.Determinant(C)), r"\log \det C"),
    (a.Diag(a.tabulate(i, x[i] ** 2)), r"\operatorname{diag}(x_{1}^{2}, \dots, x_{d}^{2})"),
    (a.Terms(u, -t, 1), "u - t + 1"),
    (t - a.group(u + 1), "t - (u + 1)"),
    (t * a.sum_over(i, x[i] + 1), r"t \sum_{i=1}^{d} (x_{i} + 1)"),
    (z[1], "z_{p,1}"),
    (m2**2, "(m^2)^{2}"),
    (m2.at({mu: means[k]}), r"m^2(\mu_{k})"),
    (m2.at({mu: x}), r"m^2(\mu = x)"),
    (c.at({d: 3})(2 * t), "C_{3}(2 t)"),
    (2 * difference, "2 (t - u)"),
    (a.Partial(m2, mu[i]), r"\frac{\partial m^2}{\partial \mu_{i}}"),
    (a.expm1(-t), r"\mathrm{expm1}(-t)"),
    (t / 10**16, r"10^{-16} \cdot t"),
    (sp.KroneckerDelta(1, i), "[i = 1]"),
    (a.polynomial(t, range(1, 12)), r"1 + 2 t + 3 t^{2} + \dots \;(\text{to degree 10})"),
    (a.scalar("lambda") * a.scalar("rate_2"), r"\lambda \mathrm{rate}_{2}"),
]


def unspaced(text):
    return re.sub(r"\\,|\s", "", text)


@pytest.mark.parametrize(("expr", "expected"), CASES, ids=[text for _, text in CASES])
def test_textbook_form(expr, expected):
    assert unspaced(latex(expr)) == unspaced(expected)


def test_long_lines_break_only_where_each_piece_stands_alone():
    text = latex(
        sp.exp(-sp.expand((t + u + kappa) ** 3) / 2) / (1 + t + u) + sp.expand((t + u) ** 4)
    )
    parts = pieces(text)
    assert len(parts) > 3
    assert unspaced("".join(parts)).replace("{}", "") == unspaced(text).replace("{}", "")
    for part in parts:
        assert part.count("{") == part.count("}")
        assert part.count(r"\left") == part.count(r"\right")
