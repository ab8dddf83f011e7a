"""Pages as Jupyter notebooks to take away, with nothing in them that only Sphinx can read."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import quote

from docutils import nodes
from markdown_it import MarkdownIt
from mdit_py_plugins.colon_fence import colon_fence_plugin
from sphinx.application import Sphinx

from ..display import equation_bundle, equation_markdown, function_bundle
from ..project.notebook import Cell
from ..project.prose import roles
from ..records import Equation
from .book import Page, current
from .elements import tag
from .pages import code_cell, figures, notebook_json, text_cell

_FOLDED = {"hide-cell", "hide-input", "remove-cell", "remove-input"}
_NOTES = (
    "note",
    "tip",
    "hint",
    "warning",
    "important",
    "caution",
    "seealso",
    "admonition",
    "dropdown",
)


def _is_offered(page: Page) -> bool:
    patterns = current().project.settings.get("downloads", ["derivations/*"])
    has_code = any(cell.kind == "code" for cell in page.run.notebook.cells)
    return has_code and any(fnmatch(page.name, pattern) for pattern in patterns)


def _role_text(page: Page, name: str, content: str) -> str:
    book = current()
    if titled := re.fullmatch(r"(.+?)\s*<[^<>]+>", content, re.DOTALL):
        return titled[1]
    if name == "eq" and (found := book.equations.get(content)):
        where = "" if found.page is page else f", in *{found.page.title}*"
        return f"(**{found.equation.name}**{where})"
    if name == "doc":
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page.name), content))
        other = book.pages.get(target.lstrip("/"))
        return f"*{other.title if other else content}*"
    return f"${content}$" if name == "math" else f"`{content.lstrip('~')}`"


def _without_directives(source: str) -> str:
    lines = source.split("\n")
    for token in reversed(MarkdownIt().use(colon_fence_plugin).parse(source)):
        opening = re.match(r"\{([\w:-]+)\}\s*(.*)", token.info.strip())
        if not (opening and token.map):
            continue
        name, argument = opening.groups()
        body = re.sub(r"\A(?::[\w-]+:.*\n)+", "", token.content).strip("\n")
        if name == "equation" and argument in current().equations:
            new = [equation_markdown(current().equations[argument].equation)]
        elif name.startswith("code"):
            new = [f"```{argument}", body, "```"]
        elif name in _NOTES:
            text = f"**{argument or name.capitalize()}**\n\n{_without_directives(body)}"
            new = [f"> {line}".rstrip() for line in text.split("\n")]
        else:
            new = [_without_directives(body)]
        lines[token.map[0] : token.map[1]] = new
    return "\n".join(lines)


def plain_markdown(page: Page, cell: Cell) -> str:
    text = cell.source
    for name, content, start, end in reversed(list(roles(cell))):
        text = text[:start] + _role_text(page, name, content) + text[end:]
    text = re.sub(r"(?m)^\([^()\s]+\)=\n?", "", _without_directives(text))
    # Links to other pages and to labels lead nowhere from a lone notebook.
    return re.sub(r"\[([^\[\]]+)\]\((?:#[^()\s]+|[^():\s]+\.md(?:#[^()\s]*)?)\)", r"\1", text)


def download(page: Page) -> str:
    run, cells = page.run, []
    for cell, stated, outputs in zip(run.notebook.cells, run.stated, run.outputs, strict=True):
        if cell.kind == "markdown":
            cells.append(text_cell(plain_markdown(page, cell)))
        elif cell.kind == "code":
            bundles = (
                equation_bundle(x) if isinstance(x, Equation) else function_bundle(x)
                for x in stated
            )
            shown = [{"output_type": "display_data", "data": b, "metadata": {}} for b in bundles]
            folded = bool(_FOLDED & set(cell.tags) or figures(outputs)) and not stated
            metadata = {**cell.metadata, **({"jupyter": {"source_hidden": True}} if folded else {})}
            cells.append(code_cell(cell.source, metadata, [*shown, *outputs]))
    return notebook_json(cells, {})


def _offer(app: Sphinx, doctree: nodes.document) -> None:
    page = current().pages[app.env.docname]
    title = doctree.next_node(nodes.title)
    if title and _is_offered(page):
        file = f"{posixpath.basename(page.name)}.ipynb"
        button = tag("a", "", f"Download {file}", href=quote(file), download=file)
        title.parent.insert(title.parent.index(title) + 1, tag("p", "dv-download", button))


def _write(app: Sphinx, error: Exception | None) -> None:
    for page in filter(_is_offered, current().pages.values() if error is None else ()):
        Path(app.outdir, f"{page.name}.ipynb").write_text(download(page), encoding="utf-8")


def register(app: Sphinx) -> None:
    app.connect("doctree-read", _offer)
    app.connect("build-finished", _write)
