"""What a cell prints, displays and plots, kept as Jupyter outputs."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

Output = dict[str, Any]
_outputs: list[Output] = []


class _Publisher(DisplayPublisher):
    def publish(self, data: Any, metadata: Any = None, *_: Any, **__: Any) -> None:
        _outputs.append({"output_type": "display_data", "data": data, "metadata": metadata or {}})

    def clear_output(self, wait: bool = False) -> None:
        _outputs.clear()


class _Stream(io.TextIOBase):
    def __init__(self, name: str) -> None:
        self.stream = name

    def write(self, text: str) -> int:
        if not _outputs or _outputs[-1].get("name") != self.stream:
            _outputs.append({"output_type": "stream", "name": self.stream, "text": ""})
        _outputs[-1]["text"] += text
        return len(text)


class _Shell(InteractiveShell):
    def enable_gui(self, gui: Any = None) -> None:
        """Figures are inline, so there is no event loop to start."""


@cache
def shell() -> InteractiveShell:
    """An IPython shell in this process, which formats values and runs magics as a kernel does."""
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    os.environ["MATPLOTLIBRC"] = str(Path(__file__).with_name("matplotlibrc"))
    config = Config(HistoryManager={"enabled": False}, InlineBackend={"figure_formats": {"retina"}})
    main = sys.modules["__main__"]
    instance = _Shell.instance(config=config, display_pub_class=_Publisher)
    sys.modules["__main__"] = main
    return instance


@contextmanager
def capturing() -> Iterator[list[Output]]:
    """Collect the outputs of one cell. The list is filled when the block ends."""
    events, outputs = shell().events, list[Output]()
    try:
        with redirect_stdout(_Stream("stdout")), redirect_stderr(_Stream("stderr")):  # type: ignore[type-var]
            yield outputs
            events.trigger("post_execute")
    finally:
        outputs.extend(_outputs)
        _outputs.clear()
