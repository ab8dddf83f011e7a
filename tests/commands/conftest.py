from dataclasses import dataclass
from pathlib import Path

import pytest

from derivable.cli import main

CHAPTER = """\
---
jupytext: {text_representation: {extension: .md, format_name: myst}}
kernelspec: {name: python3, display_name: Python 3, language: python}
---

# Boxes, à la Gauß

```{code-cell} ipython3
:tags: [hide-cell]

import numpy as np
import sympy as sp

from derivable.authoring import *

d = size("d")
i = index("i", d)
sigma, a, b = array("sigma", d, POSITIVE), scalar("a"), scalar("b")
sides = np.array([2.0, 3.0])
```

The determinant is {eq}`boxes-det`.

```{code-cell} ipython3
det = derive(
    "det",
    sp.Determinant(Diag(tabulate(i, sigma[i] ** 2))),
    step(product_over(i, sigma[i] ** 2), "the diagonal"),
)
square = derive(
    "square",
    (a - b) ** 2,
    step((a - b) * a - (a - b) * b, "distribute"),
    step(a**2 - 2 * a * b + b**2, "expand"),
)
volume = export("volume", det, sigma, about="The squared volume.")
```

For sides 2 and 3 it is {eval}`f"{volume(sides):.0f}"`, and the library agrees.

```python
>>> float(volume(sides / 2))
2.25
```

```{code-cell} ipython3
:tags: [illustration]

import library

assert library.side(sides) == 6
```
"""
LIBRARY = """\
from generated import boxes


def side(sigma):
    return boxes.volume(sigma) ** 0.5
"""


@dataclass
class Sandbox:
    """A throw-away project, which is the working directory."""

    root: Path
    capture: pytest.CaptureFixture

    def run(self, *arguments):
        self.capture.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, "".join(self.capture.readouterr())

    def passes(self, *arguments):
        status, output = self.run(*arguments)
        assert status == 0, output
        return output

    def fails(self, *arguments):
        status, output = self.run(*arguments)
        assert status == 1, output
        return output

    def edit(self, old, new, file="derivations/boxes.md"):
        """Make one change, and return its place as file:line."""
        path = self.root / file
        text = path.read_text(encoding="utf-8")
        assert text.count(old) == 1
        path.write_text(text.replace(old, new), encoding="utf-8")
        return f"{file}:{text[: text.index(old)].count(chr(10)) + 1}"

    def write(self, file, *cells):
        """A notebook of code cells."""
        blocks = ("from derivable.authoring import *", *cells)
        text = "".join(f"```{{code-cell}}\n{cell}\n```\n\n" for cell in blocks)
        (self.root / file).write_text(f"# A page\n\n{text}", encoding="utf-8")

    def contents(self, folder):
        files = (p for p in (self.root / folder).rglob("*") if "__pycache__" not in p.parts)
        return {p.relative_to(self.root / folder): p.read_bytes() for p in files if p.is_file()}


@pytest.fixture
def fresh(tmp_path, monkeypatch, capfd):
    """What `derivable new` writes."""
    root = tmp_path / "mon projet é"
    assert main(["new", str(root)]) == 0
    monkeypatch.chdir(root)
    return Sandbox(root, capfd)


@pytest.fixture
def project(fresh):
    """One chapter, its generated code, and a library on top of that."""
    (fresh.root / "derivations/exponential.md").unlink()
    (fresh.root / "derivations/boxes.md").write_text(CHAPTER, encoding="utf-8")
    (fresh.root / "library.py").write_text(LIBRARY)
    fresh.passes("generate")
    return fresh
