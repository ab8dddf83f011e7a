"""Figures that a reader can explore, with no network and no running Python."""

from __future__ import annotations

import base64
import html
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

#: Shows the chosen frame and its value. It lives in the figure, so no other page loads a script.
ON_INPUT = (
    "const figure = this.closest('figure'), frames = [...figure.querySelectorAll('img')];"
    "frames.forEach((frame, n) => frame.style.display = n == this.value ? 'block' : 'none');"
    "figure.querySelector('output').textContent = frames[this.value].dataset.value;"
    "this.setAttribute('aria-valuetext', frames[this.value].dataset.value);"
)


@dataclass(frozen=True)
class Slider:
    """Pictures of one figure, and the control that chooses among them."""

    label: str
    alt: str
    #: (value as text, WebP bytes) pairs.
    frames: list[tuple[str, bytes]]
    start: int

    def __repr__(self) -> str:
        return self.alt

    def _repr_html_(self) -> str:
        label, alt = html.escape(self.label), html.escape(self.alt)
        values = [html.escape(value) for value, _ in self.frames]
        images = "".join(
            f'<img alt="{alt} ({label} = {values[n]})" data-value="{values[n]}" '
            f'style="display: {"block" if n == self.start else "none"}; width: 100%" '
            f'src="data:image/webp;base64,{base64.b64encode(picture).decode()}">'
            for n, (_, picture) in enumerate(self.frames)
        )
        return (
            f'<figure class="dv-slider" style="margin: 0; max-width: 48em">{images}'
            '<label style="display: flex; gap: 1em; align-items: center; padding: 0.5em 0">'
            f'<span style="flex: 0 0 11em">{label} = <output>{values[self.start]}</output></span>'
            f'<input type="range" min="0" max="{len(values) - 1}" value="{self.start}" '
            f'aria-valuetext="{values[self.start]}" autocomplete="off" '
            f'style="flex: 1; min-width: 0" oninput="{ON_INPUT}"></label></figure>'
        )


def slider(
    draw: Callable[[Any], object], values: Iterable[Any], *, label: str, alt: str, start: int = 0
) -> Slider:
    """A figure with a slider over `values`; `draw(value)` makes a new Matplotlib figure.

    Every frame is drawn when the notebook runs, so the page computes nothing of its own. Keep the
    axes' limits fixed, or the picture will jump.
    """
    import matplotlib.pyplot as plt

    frames = []
    for value in values:
        draw(value)
        picture = io.BytesIO()
        with plt.rc_context({"savefig.bbox": "standard"}):
            plt.savefig(picture, format="webp", dpi=150, pil_kwargs={"quality": 85, "method": 1})
        plt.close()
        frames.append(
            (f"{value:.3g}" if isinstance(value, float) else str(value), picture.getvalue())
        )
    if not 0 <= start < len(frames):
        raise ValueError(f"start is {start}, but there are {len(frames)} values")
    return Slider(label, alt, frames, start)
