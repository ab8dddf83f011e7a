"""The same slips in generated code, as a faulty printer would make them."""

from __future__ import annotations

import ast
import random
from collections.abc import Callable, Iterator
from typing import Any

from ..codegen.module import print_functions, standalone


def _slips(node: ast.AST, parent: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    if isinstance(node, ast.BinOp):
        if isinstance(node.op, (ast.Add, ast.Sub)):
            other = ast.Sub() if isinstance(node.op, ast.Add) else ast.Add()
            yield "sign", ast.BinOp(node.left, other, node.right)
            yield "dropped term", node.left
        elif isinstance(node.op, (ast.Mult, ast.Div)):
            yield "sum for product", ast.BinOp(node.left, ast.Add(), node.right)
        elif isinstance(node.op, ast.Pow):
            higher = ast.BinOp(node.right, ast.Add(), ast.Constant(1))
            yield "exponent", ast.BinOp(node.left, node.op, higher)
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        yield "shifted index" if isinstance(parent, ast.keyword) else "sign", node.operand
    elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
        value: Any = node.value
        position = type(node.value) is int and not isinstance(parent, (ast.BinOp, ast.Compare))
        yield (
            "shifted index" if position else "constant",
            ast.Constant(2 * value if value > 1e15 else value + 1),
        )
    elif isinstance(node, ast.Attribute) and node.attr in ("sum", "prod"):
        other_name = "prod" if node.attr == "sum" else "sum"
        yield "sum for product", ast.Attribute(node.value, other_name, ast.Load())


def mutants_of(
    export: Any, rng: random.Random, each: int
) -> Iterator[tuple[str, str, Callable[[], Any]]]:
    """Up to `each` mutants for each kind of slip: the kind, what changed, and its compiler."""
    source = print_functions([export])
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(standalone(source), namespace)
    lines = source.encode().splitlines(keepends=True)
    found: dict[str, list[Any]] = {}
    for parent in ast.walk(ast.parse(source)):
        for node in ast.iter_child_nodes(parent):
            for kind, new in _slips(node, parent):
                found.setdefault(kind, []).append((node, new))

    def compiled(node: Any, new: ast.AST) -> Any:
        before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
        after = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(
            lines[node.end_lineno :]
        )
        scope = dict(namespace)
        exec(f"{before.decode()}({ast.unparse(new)}){after.decode()}", scope)
        return scope[export.program.name]

    for kind, options in found.items():
        for node, new in rng.sample(options, min(each, len(options))):
            line = lines[node.lineno - 1].decode().strip()[:60]
            change = f"{ast.unparse(node)[:50]} -> {ast.unparse(new)[:50]} in `{line}`"
            yield kind, change, lambda node=node, new=new: compiled(node, new)  # type: ignore[misc]
