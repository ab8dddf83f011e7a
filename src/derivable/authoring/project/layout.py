"""Where a project keeps its notebooks, pages and generated code."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

SUFFIXES = (".md", ".ipynb")
#: The working directories that `enter_folder` has left, outermost first.
_left: list[Path] = []


class ProjectError(Exception):
    """A problem whose message says all that the user needs, so it is shown with no traceback."""


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ProjectError(f"{shown(path)} is not UTF-8 text: save it as UTF-8") from error
    except OSError as error:
        raise ProjectError(f"cannot read {shown(path)}: {error.strerror}") from error


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        return yaml.safe_load(read_text(path)) or {}
    except yaml.YAMLError as error:
        raise ProjectError(f"{shown(path)} is not valid YAML: {error}") from error


def shown(path: Path) -> str:
    """A path as short as it can be from where the command was started."""
    path, start = path.absolute(), _left[0] if _left else Path.cwd()
    return str(path.relative_to(start) if path.is_relative_to(start) else path)


@contextmanager
def enter_folder(path: Path) -> Iterator[None]:
    """Work in a notebook's folder, as Jupyter does, with its project importable."""
    folder, project, before = path.absolute().parent, Project.around(path), sys.path[:]
    sys.path[:0] = [str(folder), *([str(project.root)] if project else [])]
    _left.append(Path.cwd())
    try:
        with chdir(folder):
            yield
    finally:
        _left.pop()
        sys.path[:] = before


def notebooks_in(folder: Path) -> list[Path]:
    """The notebooks in a folder. Of a pair with one stem, the Markdown one is the source."""
    found = {p.stem: p for suffix in reversed(SUFFIXES) for p in folder.glob(f"[!.]*{suffix}")}
    return [found[stem] for stem in sorted(found)]


@dataclass(frozen=True)
class Project:
    """A folder with a `_config.yml` and a `derivations/` folder."""

    root: Path

    @classmethod
    def around(cls, path: Path) -> Project | None:
        """The project that holds `path`, if any does."""
        for folder in (path.absolute(), *path.absolute().parents):
            if (folder / "_config.yml").is_file() and (folder / "derivations").is_dir():
                return cls(folder)
        return None

    @classmethod
    def here(cls) -> Project:
        if project := cls.around(Path.cwd()):
            return project
        raise ProjectError(
            "there is no project here (a folder with _config.yml and derivations/): "
            "name a notebook, or start a project with `derivable new NAME`"
        )

    @cached_property
    def settings(self) -> dict[str, Any]:
        return read_yaml(self.root / "_config.yml").get("derivable") or {}

    @property
    def generated(self) -> Path:
        return self.root / self.settings.get("generated", "generated")

    @property
    def package(self) -> str:
        """The name under which the generated code is imported."""
        return ".".join(self.generated.relative_to(self.root).parts).removeprefix("src.")

    @property
    def chapters(self) -> list[Path]:
        return notebooks_in(self.root / "derivations")

    @property
    def pages(self) -> list[Path]:
        """The table of contents in reading order, then any chapter that it leaves out."""
        toc = self.root / "_toc.yml"
        listed = _listed(read_yaml(toc), self.root) if toc.is_file() else []
        return list(dict.fromkeys([*listed, *self.chapters]))


def _listed(entry: Any, root: Path) -> list[Path]:
    if isinstance(entry, list):
        return [page for item in entry for page in _listed(item, root)]
    if not isinstance(entry, dict):
        return []
    pages = []
    if pattern := entry.get("glob"):
        pages = sorted(p for suffix in SUFFIXES for p in root.glob(pattern + suffix))
    elif name := entry.get("root") or entry.get("file"):
        candidates = [root / f"{name}{suffix}" for suffix in ("", *SUFFIXES)]
        pages = [path for path in candidates if path.is_file()][:1]
        if not pages:
            raise ProjectError(f"_toc.yml lists {name}, but there is no such page")
    return pages + _listed(list(entry.values()), root)
