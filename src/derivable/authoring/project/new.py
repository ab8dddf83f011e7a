"""`derivable new`: a small project that works as it is."""

from __future__ import annotations

import json
import shlex
import shutil
from pathlib import Path

from ..records import escaped
from .layout import ProjectError, read_text, shown

TEMPLATE = Path(__file__).with_name("template")


def new(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ProjectError(f"{shown(folder)} already exists and is not empty: choose another name")
    shutil.copytree(TEMPLATE, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    (folder / "gitignore").rename(folder / ".gitignore")
    title = folder.resolve().name
    for name, text in (
        ("_config.yml", json.dumps(title, ensure_ascii=False)),
        ("index.md", escaped(title)),
    ):
        (folder / name).write_text(
            read_text(folder / name).replace("TITLE", text), encoding="utf-8"
        )
    print(
        f"Created {shown(folder)}, with one derivation in derivations/exponential.md. Next:\n\n"
        f"  cd {shlex.quote(shown(folder))}\n"
        "  derivable check       # a verdict for every step\n"
        "  derivable generate    # generated/exponential.py\n"
        "  derivable build       # _build/html/index.html"
    )
