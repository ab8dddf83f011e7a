"""The package as others get it: from a wheel or a git URL, far from this checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from derivable.authoring.project.check import run_page
from derivable.authoring.project.workers import run_each

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, as a repository of one commit."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("src", "derivations"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *command)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_readme_and_finds_the_chapters(repository, tmp_path, source):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, repository)
        (requirement,) = tmp_path.glob("*.whl")
    target = tmp_path / "packages"
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *options, "--target", target, requirement)

    example = re.search(r"```python\n(.+?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    script = f"""
import doctest, sys
example = {example[1]!r}
exec(doctest.script_from_examples(example) if ">>>" in example else example)
assert not {{"sympy", "sphinx"}} & set(sys.modules)

import derivable.cli
from derivable.authoring.project.runner import find_chapter
derivable.cli.main(["new", "mine"])
print(derivable.__file__, find_chapter("gaussian"))
"""
    environment = os.environ | {"PYTHONPATH": str(target)}
    output = run(sys.executable, "-c", script, cwd=tmp_path, env=environment)
    assert f"{target}/derivable/__init__.py {target}/derivable/chapters/gaussian.md" in output
    assert (tmp_path / "mine/derivations/exponential.md").is_file()


def test_the_readme_examples_are_true():
    readme = ROOT / "README.md"
    assert "```python" in readme.read_text("utf-8")
    run_each(run_page, [readme])
