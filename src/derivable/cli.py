"""The `derivable` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="derivable",
        description="Check the derivations in notebooks, and generate code and a site from them.",
        epilog="check, generate and build run the notebooks' code: use only ones that you trust.",
    )
    parser.add_argument("--version", action="version", version=version("derivable"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=about, description=about)

    check = command("check", "run notebooks and check every step")
    generate = command("generate", "check the formulas and write their code")
    for each in (check, generate):
        about = "a .md or .ipynb file (default: the whole project)"
        each.add_argument("notebooks", nargs="*", type=Path, metavar="NOTEBOOK", help=about)
    check.add_argument("-v", "--verbose", action="store_true", help="list every verdict")
    generate.add_argument(
        "--check", action="store_true", help="write nothing; fail if the code is out of date"
    )
    generate.add_argument("--out", type=Path, metavar="DIR", help="the folder to write to")
    build = command("build", "check every page and write the site")
    about = "preview only these pages, leaving links to the others unresolved"
    build.add_argument("pages", nargs="*", type=Path, metavar="PAGE", help=about)
    about = "the folder to write to (default: _build/html, or _build/preview for named pages)"
    build.add_argument("--out", type=Path, metavar="DIR", help=about)
    new = command("new", "start a project with one worked derivation")
    new.add_argument("name", type=Path, metavar="NAME", help="the folder to create")
    return parser


def _run(options: argparse.Namespace) -> None:
    if options.command == "check":
        from .authoring.project.check import check

        check(options.notebooks, verbose=options.verbose)
    elif options.command == "generate":
        from .authoring.project.generate import generate

        generate(options.notebooks, options.out, compare=options.check)
    elif options.command == "build":
        from .authoring.project.build import build

        build(options.pages, options.out)
    else:
        from .authoring.project.new import new

        new(options.name)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        from .authoring.project.layout import ProjectError
    except ModuleNotFoundError as error:
        print(f"derivable: {error}: install derivable with its [book] extra", file=sys.stderr)
        return 1
    try:
        _run(options)
    except (ProjectError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
