"""Write a derivation once; get its typeset steps, their verdicts and its code."""

from sympy.codegen.cfunctions import expm1, hypot, log1p

from .calculus import differentiate, work_out
from .nodes import (
    Cholesky,
    Diag,
    Expectation,
    Norm,
    Partial,
    Terms,
    as_scalar,
    dot,
    group,
    max_over,
    polynomial,
    product_over,
    sum_over,
    tabulate,
)
from .rewriting import entry, fold, in_indices, substitute, unfold
from .statements import CheckFailed, claim, define, derive, refute, step
from .symbols import (
    COUNT,
    INCREASING,
    LOGITS,
    NEARLY_UNIT,
    NONNEGATIVE,
    POSITIVE,
    POSITIVE_DEFINITE,
    REAL,
    SIMPLEX,
    SYMMETRIC,
    TRIANGULAR,
    UNIT,
    array,
    distributed_as,
    index,
    interval,
    scalar,
    size,
    table,
)
