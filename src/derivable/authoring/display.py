"""Statements as a live notebook shows them."""

from typing import Any

from .ledger import Statement


def show(statement: Statement) -> None:
    for line in statement.lines:
        print(line.lhs, line.relation, line.rhs, f"[{line.standing}]")


def show_export(export: Any) -> None:
    print(export.source)
