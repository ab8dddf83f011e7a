"""The array printer: a `Program` as a function on the Python array API."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

import sympy as sp

from .expressions import ExpressionPrinter
from .naming import identifier
from .program import (
    Assignment,
    Choice,
    Operation,
    Program,
    Statement,
    Switch,
    branch_programs,
    extent,
    is_static,
)


def record_name(program: Program) -> str:
    """The name of the tuple type that a function with several outputs returns."""
    return "".join(word.capitalize() for word in program.name.split("_")) + "Result"


class ArrayPrinter:
    """Prints the functions of one module, and collects the constants and branches they share."""

    def __init__(self) -> None:
        self.constants: dict[str, str] = {}
        self.branches: dict[Program, str] = {}

    def function(self, program: Program, docstring: str) -> str:
        """An exported function, after the branch functions that it is the first to need."""
        pieces = []
        for branch in branch_programs(program.statements):
            if branch not in self.branches:
                taken = {name.removeprefix("_case_") for name in self.branches.values()}
                self.branches[branch] = f"_case_{identifier(branch.name, taken)}"
                pieces.append(self.definition(branch, self.branches[branch], ["xp: Any"], []))
        arrays = ", ".join(a.name for a in program.arguments if not is_static(a))
        opening = [docstring, f"xp, {arrays} = _as_arrays({arrays})" if arrays else "xp = np"]
        if program.outputs[0][0]:
            fields = "".join(f"    {identifier(field)}: Array\n" for field, _ in program.outputs)
            pieces.append(f"class {record_name(program)}(NamedTuple):\n{fields}")
        return "\n\n".join([*pieces, self.definition(program, program.name, [], opening)])

    def definition(self, program: Program, name: str, first: list[str], opening: list[str]) -> str:
        arrays = [argument.name for argument in program.arguments if not is_static(argument)]
        printer = ExpressionPrinter(arrays[0] if arrays else "xp.asarray(0.0)", self.constants)
        lines = list(self.block(program.statements, printer, program.name))
        results = [printer.array(variable, ()).text for _, variable in program.outputs]
        kind, result = "Array", results[0]
        if program.outputs[0][0]:
            kind = record_name(program)
            result = f"{kind}({', '.join(results)})"
        elif not opening and is_static(program.outputs[0][1]):
            result = program.outputs[0][1].name
        if lines and lines[-1].startswith(f"{result} = "):
            result = lines.pop().removeprefix(f"{result} = ")
        lines.append(f"return {result}")
        words = set("".join(c if f"_{c}".isidentifier() else " " for c in " ".join(lines)).split())
        for size, array, axis, offset in program.sizes:
            if size.name in words:
                shift = f" {offset:+}" if offset else ""
                opening.append(f"{size.name} = {array.name}.shape[{axis}]{shift}")
        if opening and "xp" not in words:
            opening[1] = opening[1].replace("xp, ", "_, ", 1).replace("xp = np", "")
        types = {"size": "int", "static": "float"}
        typed = [f"{a.name}: {types.get(a.info.domain.kind, 'Array')}" for a in program.arguments]
        body = textwrap.indent("\n".join(opening + lines), "    ")
        return f"def {name}({', '.join(first + typed)}) -> {kind}:\n{body}\n"

    def block(
        self, statements: tuple[Statement, ...], printer: ExpressionPrinter, owner: str
    ) -> Iterator[str]:
        for statement in statements:
            name = statement.target.name
            printer.subject = owner if name == "result" else name
            if isinstance(statement, Switch):
                for number, (condition, inner) in enumerate(statement.cases):
                    test = f"{'elif' if number else 'if'} {printer.print(condition, ()).text}:"
                    yield "else:" if condition == sp.true else test
                    yield from (f"    {line}" for line in self.block(inner, printer, owner))
            elif isinstance(statement, Choice):
                yield f"{name} = {self.choice(statement, printer)}"
            elif isinstance(statement, Operation):
                yield f"{name} = {self.operation(statement, printer)}"
            else:
                yield f"{name} = {self.assignment(statement, printer)}"

    def assignment(self, statement: Assignment, printer: ExpressionPrinter) -> str:
        value, axes = statement.value, statement.axes
        if is_static(statement.target):
            return printer.print(value, ()).text
        return self.filled(printer.array(value, axes).text, value, statement, printer)

    def filled(
        self, text: str, value: sp.Basic, statement: Statement, printer: ExpressionPrinter
    ) -> str:
        """`text`, stretched along those axes of the target that the value does not vary on."""
        if set(statement.axes) <= value.free_symbols:
            return text
        shape = "".join(f"{printer.print(extent(axis), ()).text}, " for axis in statement.axes)
        return f"({text}) * {printer.like(f'np.ones(({shape}))').text}"

    def choice(self, statement: Choice, printer: ExpressionPrinter) -> str:
        cases = []
        for branch in statement.branches:
            given = "".join(f"{printer.print(v, statement.axes).text}, " for v in branch.inputs)
            given = given.removesuffix(", ") if len(branch.inputs) > 1 else given
            test = printer.print(branch.condition, statement.axes).text
            cases.append(f"({test}, {self.branches[branch.program]}, ({given}))")
        parts = sp.Tuple(*(p for b in statement.branches for p in (b.condition, *b.inputs)))
        return self.filled(f"_choose(xp, {', '.join(cases)})", parts, statement, printer)

    def operation(self, statement: Operation, printer: ExpressionPrinter) -> str:
        axes = statement.axes
        if statement.kind == "stack":
            entries = ", ".join(printer.print(value, axes).text for value in statement.operands)
            shape = tuple(map(int, statement.target.info.shape[len(axes) :]))
            return f"_stack(xp, {printer.model}, {shape}, [{entries}])"
        matrix, *rest = (printer.entry(m.label, m.prefix, axes).text for m in statement.operands)
        if statement.kind == "solve":
            if len(statement.operands[1].extents) == 1:
                return f"xp.linalg.solve({matrix}, {rest[0]}[..., None])[..., 0]"
            return f"xp.linalg.solve({matrix}, {rest[0]})"
        if statement.kind == "logdet":
            return f"xp.linalg.slogdet({matrix})[1]"
        return f"xp.linalg.{'inv' if statement.kind == 'inverse' else statement.kind}({matrix})"
