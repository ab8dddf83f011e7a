import os
import shutil
import subprocess
import sys

import pytest


def test_a_hand_edit_is_found_and_undone(project):
    before = project.contents("generated")
    place = project.edit("xp.prod(", "xp.sum(", "generated/boxes.py")
    for command in (["generate", "--check"], ["build"]):
        (project.root / "library.py").write_text("side = lambda sides: 6")
        assert f"{place}: out of date" in project.fails(*command)
    assert project.contents("generated") != before
    project.passes("generate")
    assert project.contents("generated") == before


def test_regenerating_from_nothing_gives_the_same_bytes(project):
    before = project.contents("generated")
    shutil.rmtree("generated")
    assert "boxes.py: missing" in project.fails("generate", "--check")
    command = [sys.executable, "-m", "derivable.cli", "generate"]
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    assert project.contents("generated") == before


def test_a_failure_in_one_chapter_writes_nothing(project):
    before = project.contents("generated")
    project.write("derivations/more.md", "x = scalar('x')\nexport('f', define('f', 'f', 2 * x), x)")
    project.edit("product_over", "sum_over")
    project.fails("generate")
    assert project.contents("generated") == before


def test_only_a_full_run_removes_stale_files(project):
    shutil.copy("generated/boxes.py", "generated/renamed.py")
    (project.root / "generated/mine.py").write_text("precious = True\n")
    project.passes("generate", "derivations/boxes.md")
    assert "renamed.py: no notebook generates" in project.fails("generate", "--check")
    project.passes("generate")
    assert sorted(map(str, project.contents("generated"))) == ["__init__.py", "boxes.py", "mine.py"]


def test_out_never_overwrites_handwritten_code(project):
    (project.root / "boxes.py").write_text("precious = True\n")
    assert "not generated code" in project.fails("generate", "--out", ".", "derivations/boxes.md")
    assert (project.root / "boxes.py").read_text() == "precious = True\n"


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_lone_notebook_as_people_save_it(project, tmp_path, saved):
    lone = tmp_path / "Mes dérivations" / "boxes.md"
    lone.parent.mkdir()
    lone.write_bytes(saved((project.root / "derivations/boxes.md").read_text("utf-8")).encode())
    assert "--out DIR" in project.fails("generate", lone)
    project.passes("generate", lone, "--out", "elsewhere")
    assert list(project.contents("elsewhere").values()) == [
        (project.root / "generated/boxes.py").read_bytes()
    ]


def test_any_file_name_gives_a_module_that_runs_without_derivable(fresh):
    shutil.move("derivations/exponential.md", "2 été.md")
    fresh.passes("generate", "2 été.md", "--out", ".")
    script = (
        "import sys; sys.modules['derivable'] = sys.modules['sympy'] = None\n"
        "import chapter_2_été as m; print(m.logpdf_grad(1.0, 2.0).rate)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.strip() == "-0.5", result.stderr
