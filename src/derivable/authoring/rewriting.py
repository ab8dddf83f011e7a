"""Substitution, unfolding and index notation, for expressions that hold our nodes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.matrices.expressions import MatrixExpr

from .named import Application, NamedArray
from .nodes import (
    Diag,
    Entry,
    Group,
    MatrixGroup,
    Norm,
    Partial,
    Polynomial,
    Series,
    Tabulated,
    Terms,
)
from .symbols import Array, Declared, index, is_index, shape_of

BINDERS = (ExprWithLimits, Tabulated)


def symbols_in(expr: sp.Basic) -> list[sp.Symbol]:
    """Free scalars, indices and array labels, and the sizes that their shapes use, by name."""
    found = {symbol for symbol in expr.free_symbols if isinstance(symbol, sp.Symbol)}
    for symbol in list(found):
        bounds = (symbol.info.domain.lower, symbol.info.domain.upper) if is_index(symbol) else ()
        for extent in (*shape_of(symbol), *bounds):
            found |= extent.free_symbols
    return sorted(found, key=lambda symbol: symbol.name)


def free_axes(*exprs: sp.Basic) -> tuple[Declared, ...]:
    """The free indices, in order of first appearance."""
    free = {symbol for expr in exprs for symbol in expr.free_symbols if is_index(symbol)}
    nodes = (node for expr in exprs for node in sp.preorder_traversal(expr))
    return tuple(dict.fromkeys(node for node in nodes if node.is_Symbol and node in free))


def fresh(like: sp.Symbol, taken: Iterable[sp.Basic]) -> sp.Symbol:
    """`like`, primed until its name is not among `taken`."""
    names = {str(symbol) for symbol in taken}
    while like.name in names:
        if isinstance(like, Declared):
            like = like.but(like.name + "'", latex=like.info.latex and like.info.latex + "'")
        else:
            like = sp.Symbol(like.name + "'", **like.assumptions0)
    return like


def substitute(expr: Any, values: dict[Any, Any]) -> Any:
    """Replace symbols, arrays or subexpressions at once, renaming bound indices that would clash.

    An array may be replaced by any vector or matrix of its shape. Sizes follow the arrays.
    """
    mapping = {_key(old): sp.S(new) for old, new in values.items()}
    for old, new in list(mapping.items()):
        if not shape_of(old):
            continue
        if not getattr(new, "is_Matrix", False):
            raise TypeError(f"{old} is an array of shape {shape_of(old)}, but {new} is a scalar")
        extents = new.extents if isinstance(new, Array) else new.shape
        for before, after in zip(shape_of(old), extents, strict=False):
            if before.is_Symbol and before != after:
                mapping.setdefault(before, after)
    return _substitute(sp.S(expr), mapping)


def _key(old: sp.Basic) -> sp.Basic:
    return old.label if isinstance(old, Array) and not old.prefix else old


def _resized(symbol: Declared, mapping: dict[Any, Any]) -> Declared:
    """The symbol, with the sizes in its shape or its index range replaced."""
    shape = tuple(extent.xreplace(mapping) for extent in symbol.info.shape)
    domain = symbol.info.domain
    if is_index(symbol):
        lower, upper = domain.lower.xreplace(mapping), domain.upper.xreplace(mapping)
        domain = replace(domain, lower=lower, upper=upper)
    unchanged = shape == symbol.info.shape and domain == symbol.info.domain
    return symbol if unchanged else symbol.but(shape=shape, domain=domain)


def _substitute(expr: sp.Basic, mapping: dict[Any, Any]) -> sp.Basic:
    if expr in mapping:
        return mapping[expr]
    if isinstance(expr, Declared):
        return _resized(expr, mapping)
    if isinstance(expr, (Array, sp.Indexed)):
        label = expr.label if isinstance(expr, Array) else expr.base.label
        indices = tuple(_substitute(position, mapping) for position in expr.args[1:])
        whole = mapping[label] if label in mapping else Array(_resized(label, mapping))
        if isinstance(whole, Array):
            return whole[indices]
        return entry(whole, *indices) if indices else whole
    if isinstance(expr, BINDERS):
        return _substitute_under(expr, mapping)
    if isinstance(expr, Partial) and not _stays_a_variable(expr, mapping):
        from .calculus import differentiate

        return _substitute(differentiate(*expr.args), mapping)
    if isinstance(expr, (sp.Derivative, sp.Limit, sp.Subs, sp.Lambda)):
        return expr.subs(mapping, simultaneous=True)
    return rebuild(expr, [_substitute(arg, mapping) for arg in expr.args])


def _stays_a_variable(partial: Partial, mapping: dict[Any, Any]) -> bool:
    """Whether substituting inside a derivative gives the same as substituting after it."""
    before, after = partial.args[1], _substitute(partial.args[1], mapping)
    if not isinstance(after, (sp.Symbol, sp.Indexed)):
        return False
    old, new = (v.base.label if isinstance(v, sp.Indexed) else v for v in (before, after))
    others = [mapping.get(s, s) for s in symbols_in(partial) if s != old]
    return not any(new in other.free_symbols for other in others)


def _substitute_under(expr: sp.Basic, mapping: dict[Any, Any]) -> sp.Basic:
    inner, bounds = dict(mapping), []
    incoming = {s for old in symbols_in(expr) for s in mapping.get(old, old).free_symbols}
    for bound, *ends in reversed(expr.args[1:]):
        new_ends = [_substitute(end, inner) for end in ends]
        if ends:
            inner[bound] = fresh(_substitute(bound, {**mapping, bound: bound}), incoming)
            incoming.add(inner[bound])
        bounds.append(sp.Tuple(_substitute(bound, inner), *new_ends))
    return rebuild(expr, [_substitute(expr.args[0], inner), *reversed(bounds)])


def rebuild(expr: sp.Basic, args: list[Any]) -> sp.Basic:
    """`expr` with new arguments; the very same object if they are the old ones."""
    if all(new is old for new, old in zip(args, expr.args, strict=True)):
        return expr
    return expr.func(*args)


def entry(matrix: Any, row: Any, column: Any = 1) -> sp.Expr:
    """One entry of a vector or matrix expression in index notation, counting from 1."""
    row, column = sp.S(row), sp.S(column)
    if isinstance(matrix, Array):
        return matrix[(row, column)[: len(matrix.extents)]]
    if isinstance(matrix, Tabulated):
        positions = zip(matrix.args[1:], (row, column), strict=False)
        return substitute(matrix.args[0], {i: at + first - 1 for (i, first, _), at in positions})
    if isinstance(matrix, sp.MatrixBase) and row.is_Integer and column.is_Integer:
        return matrix[row - 1, column - 1]
    if isinstance(matrix, MatrixGroup):
        return Group(entry(matrix.args[0], row, column))
    if isinstance(matrix, sp.Transpose):
        return entry(matrix.arg, column, row)
    if isinstance(matrix, sp.MatAdd):
        return sp.Add(*(entry(term, row, column) for term in matrix.args))
    if isinstance(matrix, sp.HadamardProduct):
        return sp.Mul(*(entry(factor, row, column) for factor in matrix.args))
    if isinstance(matrix, sp.Identity):
        return sp.KroneckerDelta(row, column)
    if isinstance(matrix, sp.ZeroMatrix):
        return sp.S.Zero
    if isinstance(matrix, Diag):
        return sp.KroneckerDelta(row, column) * entry(matrix.args[0], row)
    if isinstance(matrix, sp.MatMul):
        factor, matrices = matrix.as_coeff_matrices()
        return factor * _product_entry(matrices, row, column)
    if isinstance(matrix, sp.MatPow) and matrix.exp.is_Integer and matrix.exp > 0:
        return _product_entry([matrix.base] * int(matrix.exp), row, column)
    return Entry(matrix, row, column)


def dummy_index(extent: sp.Expr, *around: sp.Basic) -> Declared:
    """An index from 1 to `extent` whose name is not used in `around`."""
    taken = {symbol.name for expr in around for symbol in expr.atoms(sp.Symbol)}
    name = next((name for name in "ijlmabc" if name not in taken), "i")
    return fresh(index(name, extent), map(sp.Symbol, taken))


def _product_entry(factors: list[Any], row: sp.Expr, column: sp.Expr) -> sp.Expr:
    first, *rest = factors
    if not rest:
        return entry(first, row, column)
    if isinstance(first, Diag):
        return entry(first.args[0], row) * _product_entry(rest, row, column)
    if isinstance(rest[-1], Diag):
        return _product_entry(factors[:-1], row, column) * entry(rest[-1].args[0], column)
    extent = first.shape[1]
    if extent == 1:
        return entry(first, row, 1) * _product_entry(rest, sp.S.One, column)
    inner = dummy_index(extent, row, column, *factors)
    return sp.Sum(
        entry(first, row, inner) * _product_entry(rest, inner, column), (inner, 1, extent)
    )


def meaning(expr: sp.Basic) -> sp.Basic:
    """One of our nodes, or a trace, in plainer terms; anything else as it is."""
    if isinstance(expr, Application):
        return expr.body
    if isinstance(expr, (Group, MatrixGroup)):
        return expr.args[0]
    if isinstance(expr, Terms):
        return sp.Add(*expr.args)
    if isinstance(expr, Polynomial):
        variable, *coefficients = expr.args
        return sp.Add(*(c * variable**power for power, c in enumerate(coefficients)))
    if isinstance(expr, Series):
        variable, ratio, count = expr.args
        n = dummy_index(count, expr)
        m = dummy_index(count, expr, n)
        return 1 + sp.Sum(variable**n * sp.Product(ratio(m), (m, 1, n)), (n, 1, count))
    if isinstance(expr, Entry):
        matrix = expr.args[0]
        return entry(matrix.body if isinstance(matrix, NamedArray) else matrix, *expr.args[1:])
    if isinstance(expr, (Norm, sp.Trace)):
        matrix = expr.args[0]
        i = dummy_index(matrix.shape[0], matrix)
        if isinstance(expr, sp.Trace):
            return sp.Sum(entry(matrix, i, i), (i, 1, matrix.shape[0]))
        return sp.sqrt(sp.Sum(entry(matrix, i) ** 2, (i, 1, matrix.shape[0])))
    return expr


def unfold(expr: Any, *names: Application) -> Any:
    """Write out the given named quantities; with none given, all of them and all brackets."""
    chosen = {name.definition for name in names}
    done: dict[sp.Basic, sp.Basic] = {}

    def opens(node: sp.Basic) -> bool:
        if isinstance(node, Application):
            return not names or node.definition in chosen
        if isinstance(node, Entry):
            return isinstance(node.args[0], NamedArray) and opens(node.args[0])
        return not names and isinstance(node, (Group, MatrixGroup, Terms, Polynomial, Series))

    def visit(node: sp.Basic) -> sp.Basic:
        if node not in done:
            opened = opens(node)
            done[node] = visit(meaning(node)) if opened else rebuild(node, [*map(visit, node.args)])
        return done[node]

    return visit(sp.S(expr))


def fold(expr: Any, *names: Application) -> Any:
    """Put the given names wherever their bodies appear."""
    for name in names:
        expr = expr.subs(name.body, name)
    return expr


def in_indices(expr: Any) -> Any:
    """Write inner products, quadratic forms, norms and traces as sums over entries."""
    expr = sp.S(expr)
    if isinstance(expr, (Application, MatrixExpr)):
        return expr
    if isinstance(expr, (Entry, Norm, sp.Trace)):
        folded = isinstance(expr, Entry) and isinstance(expr.args[0], NamedArray)
        plain = expr if folded else meaning(expr)
        return expr if plain == expr else in_indices(plain)
    return rebuild(expr, [in_indices(arg) for arg in expr.args])
