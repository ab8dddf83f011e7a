"""The Sphinx extension that turns checked notebooks into pages."""

from __future__ import annotations

import glob
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

from ..project.layout import Project
from . import downloads, equations, overviews, pages, sheet
from .book import books, current

EXTENSIONS = (
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx.ext.githubpages",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",
    "sphinx_copybutton",
    "sphinx_design",
    "sphinx_external_toc",
)
SETTINGS = {
    # Pages arrive already run, as Jupyter notebooks: see pages.py.
    "nb_custom_formats": {".md": ["nbformat.reads", {"as_version": 4}]},
    "nb_execution_mode": "off",
    "nb_render_markdown_format": "myst",
    "nb_code_prompt_show": "Show the code",
    "nb_code_prompt_hide": "Hide the code",
    "nitpicky": True,
    "default_role": "code",
    "autodoc_typehints": "none",
    "autodoc_member_order": "bysource",
    "napoleon_use_ivar": True,
    "napoleon_attr_annotations": False,
    "myst_heading_anchors": 3,
    "copybutton_exclude": ".linenos, .gp, .go",
    "mathjax_path": "mathjax/tex-chtml.js",
    "html_show_copyright": False,
    "html_copy_source": False,
    "toc_object_entries_show_parents": "hide",
}
THEME = {
    "navbar_persistent": [],
    "use_download_button": False,
    "use_fullscreen_button": False,
    "footer_content_items": ["extra-footer.html"],
}
STATIC = Path(__file__).with_name("static")


def _configure(app: Sphinx, config: Config) -> None:
    if not books:  # Sphinx was started directly, not by `derivable build`.
        from ..project.build import run_book

        books.append(run_book(Project(Path(app.srcdir))))
    for name, value in SETTINGS.items():
        config[name] = value
    config.html_theme_options = THEME | config.html_theme_options
    config.html_static_path = [*config.html_static_path, str(STATIC)]
    config.html_favicon = config.html_favicon or str(STATIC / "favicon.svg")
    config.exclude_patterns = [*config.exclude_patterns, ".*"]
    config.include_patterns = [
        glob.escape(name) + page.run.notebook.path.suffix for name, page in current().pages.items()
    ]


def _drop_thebe(app: Sphinx) -> None:
    """Jupyter Book always loads Thebe, whose script fails on every page of a static site."""
    for listeners in app.events.listeners.values():
        for listener in list(listeners):
            if getattr(listener.handler, "__module__", "").startswith("sphinx_thebe"):
                app.disconnect(listener.id)
    app.registry.css_files = [file for file in app.registry.css_files if "thebe" not in file[0]]


def setup(app: Sphinx) -> dict[str, Any]:
    for name in EXTENSIONS:
        app.setup_extension(name)
    _drop_thebe(app)
    app.connect("config-inited", _configure, priority=100)
    app.connect("env-get-outdated", lambda _app, env, *_: list(env.found_docs))
    app.add_css_file("derivable.css", priority=900)
    for part in (pages, equations, overviews, downloads, sheet):
        part.register(app)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
