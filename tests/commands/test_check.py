"""Each kind of mistake fails, and names its place."""

import jupytext
import pytest


def test_a_sound_project_lists_its_verdicts(project):
    output = project.passes("check")
    assert "boxes: square, step 2: proved" in output
    assert "volume(sigma): tested" in output


def test_product_changed_to_sum(project):
    place = project.edit("product_over", "sum_over")
    output = project.fails("check")
    assert f"{place}: step 1 of 'det'" in output
    assert all(word in output for word in ("refuted", "left:", "right:", "d = 2"))


def test_square_dropped_from_an_expansion(project):
    place = project.edit("+ b**2", "+ b")
    assert f"{place}: step 2 of 'square' (expand): refuted" in project.fails("check")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("library.side(sides) == 6", "library.side(sides) == 5", "AssertionError"),
        ("volume(sides):.0f", "volum(sides):.0f", "NameError"),
        ("sides / 2", "sides / 3", "the code gives: "),
        ("import library", "import library(", "SyntaxError"),
    ],
)
def test_false_claims_and_examples_in_the_text(project, old, new, words):
    place = project.edit(old, new)
    output = project.fails("check")
    assert f"{place}: " in output
    assert words in output


@pytest.mark.parametrize(
    "math",
    [
        "$$ a = b $$",
        "So $$a = b$$ holds.",
        r"\[ a = b \]",
        r"\begin{align*} a &= b \end{align*}",
        "```{math}\na = b\n```",
        "```math\na = b\n```",
        ":::{math}\na = b\n:::",
    ],
)
def test_hand_typed_display_math(fresh, math):
    (fresh.root / "page.md").write_text(f"# Title\n\n````{{note}}\n{math}\n````\n")
    assert "page.md:4: hand-typed display math" in fresh.fails("check", "page.md")


def test_math_in_code_and_a_notebook_without_checks(fresh):
    (fresh.root / "page.md").write_text("Not `$$a$$`, but $a$.\n\n```text\n$$a$$\n```\n")
    output = fresh.fails("check", "page.md")
    assert "no checks" in output
    assert "display math" not in output
    assert "holds" not in output


def test_jupyter_notebooks_name_the_cell(project):
    project.edit("+ b**2", "+ b")
    jupytext.write(jupytext.read("derivations/boxes.md"), "lone.ipynb")
    assert "lone.ipynb, cell 4:10: step 2 of 'square'" in project.fails("check", "lone.ipynb")


def test_magics_run(fresh):
    fresh.write(
        "page.md", "%matplotlib inline\n%time x = scalar('x')", "claim('c', x, '<=', x + 1)"
    )
    assert "1 proved" in fresh.passes("check", "page.md")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("absent.md", None, "cannot read absent.md"),
        ("script.py", b"x = 1", "is not a notebook"),
        ("broken.ipynb", b"{", "is not a Jupyter notebook"),
        ("list.ipynb", b"[]", "is not a Jupyter notebook"),
        ("latin.md", "é".encode("latin-1"), "is not UTF-8"),
        ("exits.md", b"```{code-cell}\nimport os; os._exit(3)\n```", "Python died"),
    ],
)
def test_unreadable_notebooks(fresh, name, content, words):
    if content:
        (fresh.root / name).write_bytes(content)
    output = fresh.fails("check", name)
    assert words in output
    assert "Traceback" not in output


def test_load_skips_illustrations_and_refuses_circles(project):
    (project.root / "library.py").unlink()
    project.write("page.md", "b = load('boxes')\nclaim('c', b.square, '>=', 0)")
    project.passes("check", "page.md")
    project.write("derivations/one.md", "load('two')")
    project.write("derivations/two.md", "load('one')")
    assert "one loads two loads one" in project.fails("check", "derivations/one.md")
    project.write("page.md", "load('nothing')")
    assert "page.md:8: there is no chapter called 'nothing'" in project.fails("check", "page.md")


def test_outside_a_project(fresh, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert "derivable new" in fresh.fails("check")
