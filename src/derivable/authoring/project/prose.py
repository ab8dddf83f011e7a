"""Holding the text of a page to the code: no typed equations, computed numbers, true examples."""

from __future__ import annotations

import doctest
import re
from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType

from markdown_it import MarkdownIt

from ..ledger import Place
from ..records import escaped
from .layout import ProjectError
from .notebook import Cell
from .runner import run_cell

CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)((?:(?!\n\n).)+?)(?<!`)\1(?!`)", re.DOTALL)
DISPLAY_MATH = re.compile(
    r"(?<![\\$])\$\$|^[ \t>]*\\\[|^[ \t>]*:{3,}\{math\}"
    r"|\\begin\{(?:equation|align|alignat|flalign|gather|multline|eqnarray|displaymath)\*?\}",
    re.MULTILINE,
)
#: Directives whose bodies are shown verbatim.
LITERAL = ("{code", "{sourcecode}", "{raw}", "{literalinclude}")


def _blocks(cell: Cell) -> Iterator[tuple[str, int, int]]:
    """The language, first line and end line, from 0, of each code block, inside directives too."""
    for token in MarkdownIt().parse(cell.source):
        if token.type != "fence" or not token.map:
            continue
        (first, end), language = token.map, token.info.strip()
        if language.startswith("{") and not language.startswith((*LITERAL, "{math}")):
            inside = _blocks(replace(cell, source=token.content))
            yield from ((name, first + 1 + a, first + 1 + b) for name, a, b in inside)
        else:
            yield language, first, end


def without_code_blocks(cell: Cell) -> str:
    """The source with code blocks and directives' fences blanked, all else in its place."""
    lines = cell.source.split("\n")
    for _, first, end in _blocks(cell):
        lines[first:end] = [" " * len(line) for line in lines[first:end]]
    return re.sub(r"(?m)^[ \t]*`{3,}", lambda fence: " " * len(fence[0]), "\n".join(lines))


def roles(cell: Cell) -> Iterator[tuple[str, str, int, int]]:
    """The name, content, start and end of each MyST role in the text."""
    text = without_code_blocks(cell)
    for span in CODE_SPAN.finditer(text):
        if name := re.search(r"\{([\w:-]+)\}\Z", text[max(span.start() - 40, 0) : span.start()]):
            yield name[1], span[2], span.start() - len(name[0]), span.end()


def refuse_display_math(cell: Cell) -> None:
    text = CODE_SPAN.sub(lambda span: " " * len(span[0]), without_code_blocks(cell))
    places = [cell.place_of(found.start()) for found in DISPLAY_MATH.finditer(text)]
    for language, first, _ in _blocks(cell):
        if language in ("{math}", "math"):
            places.append(Place(cell.place.file, cell.place.line + first))
    if places:
        raise ProjectError(
            f"{places[0]}: hand-typed display math, which nothing checks: "
            "state it in a code cell with define, derive or claim"
        )


def with_values(cell: Cell, module: ModuleType) -> Cell:
    """The cell with the value of each {eval} role in its place, as plain text."""
    pieces, done = [], 0
    for name, content, start, end in roles(cell):
        if name == "eval":
            code = Cell("code", f"({content})", cell.place_of(start))
            pieces += [cell.source[done:start], escaped(str(run_cell(code, module)))]
            done = end
    return replace(cell, source="".join([*pieces, cell.source[done:]]))


def run_examples(cell: Cell, module: ModuleType) -> None:
    """Run each `python` block of the text, and compare each `>>>` example with its output."""
    lines = cell.source.split("\n")
    for language, first, end in _blocks(cell):
        indent = len(lines[first]) - len(lines[first].lstrip())
        source = "\n".join(line[indent:] for line in lines[first + 1 : end - 1])
        place = Place(cell.place.file, cell.place.line + first + 1)
        if language in ("python", "pycon") and source.startswith(">>>"):
            _run_session(source, place, module)
        elif language == "python":
            run_cell(Cell("code", source, place), module)


def _run_session(source: str, place: Place, module: ModuleType) -> None:
    test = doctest.DocTestParser().get_doctest(source, {}, "example", place.file, place.line - 1)
    test.globs = vars(module)
    runner = doctest.DebugRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    try:
        doctest.DocTestRunner.run(runner, test, clear_globs=False)
    except (doctest.DocTestFailure, doctest.UnexpectedException) as failure:
        example = failure.example
        got = failure.got if isinstance(failure, doctest.DocTestFailure) else failure.exc_info[1]
        raise ProjectError(
            f"{place.file}:{place.line + example.lineno}: wrong example\n"
            f"  >>> {example.source.strip()}\n  the text says: {example.want.strip()}\n"
            f"  the code gives: {got.strip() if isinstance(got, str) else repr(got)}"
        ) from None
