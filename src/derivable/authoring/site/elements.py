"""The pieces of a page. Authors' text enters only as text nodes, which Sphinx escapes."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from docutils import nodes
from sphinx.application import Sphinx

from ..latex import pieces
from ..records import SIGNS, Function, spans
from .book import Page, current

Child = nodes.Node | str


class Tag(nodes.General, nodes.TextElement):
    """An HTML element that docutils has no node for."""


def tag(name: str, classes: str, *children: Child, **attributes: Any) -> Tag:
    content = (nodes.Text(child) if isinstance(child, str) else child for child in children)
    attributes["support_smartquotes"] = False
    return Tag("", "", *content, element=name, classes=classes.split(), **attributes)


def _visit(writer: Any, node: Tag) -> None:
    extra = {name: node[name] for name in ("title", "href", "download") if name in node}
    writer.body.append(writer.starttag(node, node["element"], "", **extra))


def _depart(writer: Any, node: Tag) -> None:
    writer.body.append(f"</{node['element']}>")


def register(app: Sphinx) -> None:
    app.add_node(Tag, html=(_visit, _depart))


def formula(*sides: str, classes: str = "") -> Tag:
    """Display math that wraps between its sides and terms, and scrolls if one term is too wide."""
    parts = (nodes.math("", rf"\displaystyle {piece}") for side in sides for piece in pieces(side))
    return tag("div", f"dv-math {classes}", *separated(parts, "\u200b"))


def described(text: str) -> list[nodes.Node]:
    kinds = {"math": nodes.math, "code": nodes.literal}
    return [kinds[kind]("", s) if kind in kinds else nodes.Text(s) for kind, s in spans(text)]


def separated(items: Iterable[Child], separator: str = ", ") -> list[Child]:
    return [part for item in items for part in (separator, item)][1:]


def verdict(standing: str, words: str = "") -> Tag:
    return tag("span", f"dv-verdict dv-{standing}", f"{SIGNS[standing]}\u00a0{words or standing}")


def code(text: str, language: str = "python") -> nodes.literal_block:
    return nodes.literal_block(text, text, language=language, force=True)


def fold(summary: Child, *children: Child, classes: str = "") -> Tag:
    return tag("details", f"dv-fold {classes}", tag("summary", "", summary), *children)


def link(
    here: str, page: Page, anchor: str, *children: Child, classes: str = "", **more: str
) -> Tag:
    path = "" if here == page.name else posixpath.relpath(page.name, posixpath.dirname(here) or ".")
    target = quote(path and f"{path}.html") + (anchor and f"#{quote(anchor)}")
    return tag("a", f"reference internal {classes}", *children, href=target or "#", **more)


def equation_link(here: str, label: str, classes: str = "") -> Tag:
    found = current().equations[label]
    anchor, title = f"equation-{label}", f"{found.page.title}: {found.equation.name}"
    return link(here, found.page, anchor, f"({found.number})", classes=classes, title=title)


def function_link(here: str, page: Page, function: Function) -> Tag:
    return link(here, page, f"function-{function.name}", nodes.literal("", function.name))
