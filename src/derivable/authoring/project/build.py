"""`derivable build`: run every page, and only if all is well replace the site."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jupyter_book.config import get_final_config
from jupyter_book.sphinx import build_sphinx
from sphinx.util.console import color_terminal, nocolor

from ..site.book import Book, building
from .check import run_page
from .generate import merged, require_current
from .layout import Project, ProjectError, shown
from .workers import run_each


def run_book(project: Project, pages: Sequence[Path] = ()) -> Book:
    """Run the given pages, or all of them, and make sure that the code is that of the pages."""
    runs = run_each(run_page, pages or project.pages)
    if not pages and project.generated.is_dir():
        files = merged({path: runs[path].files for path in project.chapters})
        require_current(project.generated, files, [])
    return Book(project, list(runs.values()))


def build(pages: Sequence[Path] = (), out: Path | None = None) -> None:
    project = Project.here()
    out = (out or project.root / "_build" / ("preview" if pages else "html")).resolve()
    if out.exists() and any(out.iterdir()) and not (out / ".buildinfo").exists():
        raise ProjectError(f"{shown(out)} holds files that are not a site: name an empty folder")
    for page in pages:
        if not page.resolve().is_relative_to(project.root.resolve()):
            raise ProjectError(f"{shown(page)} is outside the project")
    write_site(run_book(project, pages), out, preview=bool(pages))
    print(f"The site is at {out / 'index.html'}")


def write_site(book: Book, out: Path, *, preview: bool = False) -> None:
    print("Writing the site…", flush=True)
    root = book.project.root.resolve()
    settings, _ = get_final_config(
        user_yaml=root / "_config.yml", cli_config={"latex_individualpages": False}, validate=False
    )
    if not color_terminal():
        nocolor()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as folder, building(book):
        staging = Path(folder)
        overrides: dict[str, Any] = {
            "extensions": [*settings["extensions"], "derivable.authoring.site"],
            "latex_individualpages": False,
            "external_toc_path": str(root / "_toc.yml"),
        }
        if preview:
            first, *others = book.pages
            toc = {"root": first} | ({"entries": [{"file": p} for p in others]} if others else {})
            (staging / "toc.yml").write_text(json.dumps(toc), encoding="utf-8")
            overrides["external_toc_path"] = str(staging / "toc.yml")
        failed = build_sphinx(
            root,
            staging / "html",
            path_config=root / "_config.yml",
            noconfig=True,
            confoverrides=overrides,
            quiet=True,
            warningiserror=not preview,
            keep_going=True,
        )
        if failed:
            raise ProjectError("The site was not written: see the messages above.")
        if out.exists():
            out.rename(staging / "previous")
        shutil.move(staging / "html", out)
