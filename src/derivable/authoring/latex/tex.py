"""Pieces of LaTeX: how tightly they bind, how large they are, and where they may break."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import chain, pairwise

TOKEN = re.compile(
    r"\\(?:mathrm|text|operatorname|mathcal|mathbb|mathsf|begin|end)\s*\{[^{}]*\}|\\[A-Za-z]+|\\.|.",
    re.DOTALL,
)
#: Widths are estimated in characters. Brackets longer than this may be broken across lines.
WIDE = 26
#: Takes away the space that TeX puts after \right. A script must come before it.
_CLOSE = r"\mathclose{}"
_INVISIBLE = re.compile(
    r"\\(?:left|right|[bB]igg?[lr]?|math\w*|hat|bar|tilde|boldsymbol|[,;! ])$|\s"
)
_WORD = re.compile(r"\\(?:log|exp|det|max|min|lim|sinh?|cosh?|tanh?|coth|dots|sum|prod|int)$")


class Rank(IntEnum):
    """How tightly a piece holds together, loosest first."""

    SUM = 0
    #: Ends in an operator, such as a sum over an index, that would take in what follows.
    OPEN = 1
    PRODUCT = 2
    FRACTION = 3
    #: A function written without brackets, as in log x.
    APPLIED = 4
    POWER = 5
    ATOM = 6


class Tex(str):
    rank: Rank

    def __new__(cls, text: str, rank: Rank = Rank.ATOM) -> Tex:
        self = super().__new__(cls, text)
        self.rank = rank
        return self


def is_tall(text: str) -> bool:
    return bool(re.search(r"\\(?:frac|sum|prod|int|begin|binom|max_|lim_)", text))


def bracket(text: str, left: str = "(", right: str = ")") -> Tex:
    """`text` between brackets of a fitting size."""
    if width(text) > WIDE and r"\begin" not in text:
        size = "bigg" if is_tall(text) else "big"
        return Tex(rf"\{size}l{left} {text} \{size}r{right}")
    if is_tall(text):
        return Tex(rf"\mathopen{{}}\left{left} {text} \right{right}{_CLOSE}")
    if width(text) > WIDE / 3 and re.search(r"[(\[]", text):
        return Tex(rf"\bigl{left} {text} \bigr{right}")
    gap = " " * left[-1].isalpha()
    return Tex(f"{left}{gap}{text}{right}")


def at_least(rank: Rank, text: Tex) -> Tex:
    """`text`, in brackets if it binds less tightly than `rank`."""
    return text if text.rank >= rank else bracket(text)


def _group(tokens: Iterator[str]) -> str:
    """Take the next token, or the contents of the next braces."""
    first = next((token for token in tokens if not token.isspace()), "")
    if first != "{":
        return first
    inside, depth = [], 1
    for token in tokens:
        depth += {"{": 1, "}": -1}.get(token, 0)
        if depth == 0:
            break
        inside.append(token)
    return "".join(inside)


def width(text: str) -> float:
    """Roughly how many characters wide a formula is when it is set."""
    if r"\\" in text and text.startswith(r"\begin"):
        return max(map(width, text.split(r"\\")))
    total, tokens = 0.0, iter(TOKEN.findall(text))
    for token in tokens:
        if token == r"\frac":
            total += 0.5 + max(width(_group(tokens)), width(_group(tokens)))
        elif token in "^_":
            total += 0.6 * width(_group(tokens))
        elif token.endswith("}") and "{" in token:
            total += 0 if token.startswith((r"\begin", r"\end")) else len(token.split("{")[1]) - 1
        elif token in "+-=" or _WORD.match(token):
            total += 2.3
        elif token not in "{}" and not _INVISIBLE.match(token):
            total += 0.7 if token in "()[],|" else 1
    return total


def _with_depth(text: str) -> Iterator[tuple[str, int]]:
    """Each token, with how many unbreakable brackets, braces and environments are around it."""
    depth, previous = 0, ""
    for token in TOKEN.findall(text):
        free = not re.match(r"\\(?:left|right|[bB]igg?[lr])$", previous)
        opens = token in ("{", r"\left") or token.startswith(r"\begin")
        closes = token in ("}", r"\right") or token.startswith(r"\end")
        depth -= closes or (free and token in (")", "]", r"\rVert", r"\rvert"))
        yield token, depth
        depth += opens or (free and token in ("(", "[", r"\lVert", r"\lvert"))
        previous = token


def pieces(text: str) -> list[str]:
    """A formula cut before its outer signs and large factors, so that a long line can wrap."""
    parts = [""]
    for token, depth in _with_depth(text):
        is_sign = token in ("+", "-") and not parts[-1].endswith(("( ", "[ ", "Vert ", "vert "))
        is_large = token in (r"\exp", r"\sum", r"\prod", r"\int") and width(parts[-1]) > WIDE / 2
        if depth == 0 and parts[-1].endswith(" ") and (is_sign or is_large):
            parts.append("{}" if is_sign else r"\,")
        parts[-1] += token
    joined = parts[:1]
    for part in parts[1:]:
        if width(joined[-1] + part) <= WIDE * 0.7 or width(joined[-1]) < 5:
            joined[-1] += part.removeprefix("{}").removeprefix(r"\,")
        else:
            joined.append(part)
    return [part.rstrip() for part in joined]


def lines(text: str, widest: float) -> list[str]:
    """A formula in lines of at most that width, where its pieces allow."""
    rows: list[str] = []
    for piece in pieces(text):
        if rows and width(rows[-1] + piece) <= widest:
            rows[-1] += " " + piece.removeprefix("{}")
        else:
            rows.append(piece)
    return rows


def _split_scripts(text: str) -> tuple[str, str, str]:
    """What comes before the scripts that end `text`, its subscript and its superscript."""
    base, scripts, tokens = "", {"_": "", "^": ""}, iter(TOKEN.findall(text))
    pending = ""
    for token in tokens:
        if token in scripts:
            scripts[token] += (inside := _group(tokens))
            pending += f"{token}{{{inside}}}"
        elif token == "'":
            scripts["^"] += r"\prime "
            pending += token
        else:
            whole = "{" + _group(chain([token], tokens)) + "}" if token == "{" else token
            base, pending, scripts = base + pending + whole, "", {"_": "", "^": ""}
    return base, scripts["_"], scripts["^"]


def ranked(text: str) -> Tex:
    """LaTeX that an author wrote, with the rank that its outer tokens give it."""
    outer = [token for token, depth in _with_depth(text) if depth == 0 and not token.isspace()]
    loose = [now for before, now in pairwise(["", *outer]) if before not in ("^", "_")]
    if {"+", "-"} & set(loose):
        return Tex(text, Rank.SUM)
    if {"/", r"\sum", r"\prod", r"\int"} & set(loose):
        return Tex(text, Rank.OPEN)
    if loose and loose[0] in (r"\frac", r"\tfrac"):
        return Tex(text, Rank.FRACTION)
    if loose and (_WORD.match(loose[0]) or loose[0] in (r"\partial", r"\nabla", r"\ln")):
        return Tex(text, Rank.APPLIED)
    return Tex(text, Rank.POWER if _split_scripts(text)[2] else Rank.ATOM)


def subscripted(name: Tex, indices: Sequence[str]) -> Tex:
    """`name` with indices added to any subscript that it has."""
    if not indices:
        return name
    base, below, above = _split_scripts(at_least(Rank.OPEN, name).removesuffix(_CLOSE))
    short = all(re.fullmatch(r"(\\[A-Za-z]+|\w)'*", index) for index in indices)
    added = (" " if short else ",").join(indices)
    text = f"{base}_{{{below + ',' if below else ''}{added}}}" + (f"^{{{above}}}" if above else "")
    return Tex(text, name.rank if name.rank > Rank.SUM else Rank.ATOM)


def raised(base: Tex, exponent: str) -> Tex:
    closed = at_least(Rank.ATOM, base).removesuffix(_CLOSE)
    return Tex(f"{closed}^{{{exponent}}}", Rank.POWER)


def with_arguments(face: str, values: dict[str, Tex]) -> tuple[str, set[str]]:
    """Put values in place of the symbols that a name shows in its subscripts and brackets.

    Returns the new name, and the symbols that were found in it.
    """
    tokens, text, found = TOKEN.findall(face), "", set()
    wanted = sorted(((TOKEN.findall(old), old) for old in values), key=lambda w: -len(w[0]))
    at, inside = 0, False
    while at < len(tokens):
        script = at > 0 and tokens[at - 1] in "_^"
        matches = (w for w in wanted if (inside or script) and tokens[at : at + len(w[0])] == w[0])
        if match := next(matches, None):
            at += len(match[0])
            after = "".join(tokens[at:]).lstrip()
            alone = script or (
                text.rstrip().endswith(("(", "[", "{", ",", ";", "|", r"\mid"))
                and after.startswith((")", "]", "}", ",", ";", "|", r"\mid", r"\right"))
            )
            text += (
                "{" + (values[match[1]] if alone else at_least(Rank.POWER, values[match[1]])) + "}"
            )
            found.add(match[1])
        else:
            inside = inside or tokens[at] in "([" or (script and tokens[at] == "{")
            text += tokens[at]
            at += 1
    return text, found
