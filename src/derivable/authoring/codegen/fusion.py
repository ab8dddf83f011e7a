"""Merge loops over the same range, and tests of the same condition, where no value can change."""

from __future__ import annotations

import ast
from collections.abc import Iterator


def fuse(source: str) -> str:
    """The same function with fewer passes over its arrays."""
    (function,) = ast.parse(source).body
    assert isinstance(function, ast.FunctionDef)
    function.body = _fused(function.body)
    for statement in ast.walk(function):
        _join_tests(statement)
    return ast.unparse(function)


def _join_tests(outer: ast.AST) -> None:
    """Write an `if` that holds nothing but another as one test."""
    match outer:
        case ast.If(body=[ast.If(orelse=[]) as inner], orelse=[]):
            outer.test, outer.body = ast.BoolOp(ast.And(), [outer.test, inner.test]), inner.body


def _fused(block: list[ast.stmt]) -> list[ast.stmt]:
    done: list[ast.stmt] = []
    for statement in block:
        if not (_repeats(statement, done) or _merge(statement, done)):
            done.append(statement)
    for statement in done:
        if isinstance(statement, (ast.For, ast.If)):
            statement.body, statement.orelse = _fused(statement.body), _fused(statement.orelse)
    return done


def _repeats(statement: ast.stmt, done: list[ast.stmt]) -> bool:
    """Whether this assignment would give a variable the value that it has already."""
    if not isinstance(statement, ast.Assign) or _is_update(statement):
        return False
    names = _names(statement)
    last = next((earlier for earlier in reversed(done) if _written(earlier) & names), None)
    return last is not None and ast.dump(last) == ast.dump(statement)


def _merge(late: ast.stmt, done: list[ast.stmt]) -> bool:
    """Move the body of `late` into the last statement with the same header, if that is safe."""
    if not isinstance(late, (ast.For, ast.If)):
        return False
    needed, passed = list[ast.stmt]([late]), list[ast.stmt]()
    for at in reversed(range(len(done))):
        early = done[at]
        if (
            isinstance(early, (ast.For, ast.If))
            and _header(early) == _header(late)
            and _can_interleave(early, late)
            and not any(_clash(early, between) for between in needed[:-1])
        ):
            early.body += late.body
            early.orelse += late.orelse
            done[at:] = [*needed[:-1], early, *passed]
            return True
        if isinstance(early, ast.Expr):  # Nothing moves across a load or a store.
            return False
        (needed if any(_clash(early, s) for s in needed) else passed).insert(0, early)
    return False


def _header(statement: ast.For | ast.If) -> str:
    return ast.unparse(statement).partition("\n")[0]


def _can_interleave(early: ast.For | ast.If, late: ast.For | ast.If) -> bool:
    """Loops can if each array that links them is only touched at the current index."""
    if isinstance(early, ast.If):
        return not _written(early) & _names(early.test)
    for name in _clash(early, late):
        uses = [node for loop in (early, late) for node in _uses(loop) if _name(node) == name]
        if not set.intersection(*(_places(ast.unparse(early.target), node) for node in uses)):
            return False
    return True


def _places(index: str, use: ast.expr) -> set[int]:
    """The axes of a subscript that hold exactly this index."""
    if not isinstance(use, ast.Subscript):
        return set()
    positions = use.slice.elts if isinstance(use.slice, ast.Tuple) else [use.slice]
    return {axis for axis, position in enumerate(positions) if ast.unparse(position) == index}


def _clash(a: ast.stmt, b: ast.stmt) -> set[str]:
    """The names that one writes and the other uses, unless both loops keep them to themselves."""
    shared = _written(a) & _names(b) | _written(b) & _names(a)
    return shared - (_temporaries(a) & _temporaries(b))


def _temporaries(statement: ast.stmt) -> set[str]:
    """The variables that a loop sets before it reads them. The printer reads none after it."""
    if not isinstance(statement, ast.For):
        return set()
    first: dict[str, ast.expr] = {}
    for use in _uses(statement):
        first.setdefault(_name(use), use)
    return {n for n, use in first.items() if isinstance(use, ast.Name) and _is_store(use)}


def _uses(node: ast.AST) -> Iterator[ast.expr]:
    """Every variable and array entry, in the order in which the code reads and writes them."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Assign):
        children.reverse()
    elif isinstance(node, ast.AugAssign):
        yield ast.Name(_name(node.target), ast.Load())
    elif isinstance(node, (ast.Name, ast.Subscript)):
        yield node
        children = [node.slice] if isinstance(node, ast.Subscript) else []
    for child in children:
        yield from _uses(child)


def _name(use: ast.expr) -> str:
    return use.id if isinstance(use, ast.Name) else _name(use.value)  # type: ignore[attr-defined]


def _is_store(use: ast.expr) -> bool:
    return isinstance(getattr(use, "ctx", None), ast.Store)


def _is_update(statement: ast.Assign) -> bool:
    return bool(_written(statement) & _names(statement.value))


def _names(node: ast.AST) -> set[str]:
    return set(map(_name, _uses(node)))


def _written(node: ast.AST) -> set[str]:
    return {_name(use) for use in _uses(node) if _is_store(use)}
