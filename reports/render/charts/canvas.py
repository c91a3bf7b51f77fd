"""What all charts share: the style, the frame with its labels, and saving.

Margins are worked out from the text, in inches. A layout engine would draw each chart twice.
"""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from reports.analysis.findings import Findings
from reports.store.schema import ResultRow

# Okabe and Ito's palette, which stays distinct with every kind of colour blindness. Shape or
# text repeats whatever colour says.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, GREY, INK = "#56B4E9", "#CC79A7", "#7A7F87", "#1C2128"
_PRECISIONS = {
    "fp32": (GREY, "s"),
    "highp": (BLUE, "o"),
    "mediump": (ORANGE, "D"),
    "lowp": (PURPLE, "v"),
    "f16": (GREEN, "^"),
    "int8": (INK, "h"),
}

HALF_WIDTH, FULL_WIDTH = 5.4, 11.0
ROW_HEIGHT = 0.27
CHARACTER_WIDTH = 0.072  # a generous mean, at the style's font size
LONGEST_LABEL = 64

_STYLE: Any = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "text.parse_math": False,  # a $ in a user's name is a $
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.edgecolor": "#B6BBC2",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E6E8EB",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "legend.frameon": False,
    "savefig.bbox": "standard",
    "svg.fonttype": "none",  # text stays text: smaller, quicker, and shown in any script
    "svg.hashsalt": "vkbench",  # the same run gives the same bytes
}


@dataclass
class Chart:
    name: str
    title: str
    figure: Figure

    def render(self, kind: str) -> bytes:
        """As `svg` or `png`."""
        data = io.BytesIO()
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type")) if kind == "svg" else None
        self.figure.savefig(data, format=kind, dpi=144, metadata=metadata)
        if kind == "svg":  # XML cannot hold control characters, and a name may
            return re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b" ", data.getvalue())
        return data.getvalue()


@contextmanager
def style() -> Iterator[None]:
    """Draw and render inside this."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has its own fonts
        yield


def look(case: ResultRow) -> dict[str, Any]:
    """The colour and marker of a case. A wrong one is a cross, and an emulated one is hollow."""
    colour, marker = _PRECISIONS.get(case.precision, (SKY, "P"))
    if case.status == "wrong":
        colour, marker = VERMILION, "X"
    return {"color": colour, "marker": marker, "mfc": "white" if case.emulated else colour}


def case_label(found: Findings, case: ResultRow) -> str:
    return found.group.name(case) + (" (wrong)" if case.status == "wrong" else "")


def panels(
    found: Findings,
    name: str,
    title: str,
    heights: Sequence[float],
    *,
    width: float,
    left: float = 0.7,
    right: float = 0.25,
    note: str = "",
) -> tuple[Chart, list[Axes]]:
    """A chart of stacked panels. It says what was measured, since it may be pasted anywhere."""
    about = "; ".join([f"{found.group.title}, {found.group.first.gpu}", *found.labels])
    columns = int(width / (CHARACTER_WIDTH * 0.86))
    lines = [line for text in (about, note) for line in textwrap.wrap(plain(text, 300), columns)]
    top, gap, bottom = 0.45 + 0.15 * len(lines), 0.2, 0.5
    height = top + sum(heights) + gap * (len(heights) - 1) + bottom
    figure = Figure(figsize=(width, height))
    inches: dict[str, Any] = {"transform": figure.dpi_scale_trans, "va": "top"}
    figure.text(0.08, height - 0.08, plain(title, 110), size=10.5, weight="bold", **inches)
    figure.text(0.08, height - 0.3, "\n".join(lines), size=8, color="#565C64", **inches)
    stack: list[Axes] = []
    for size in heights:
        top += size
        box = (left / width, 1 - top / height, 1 - (left + right) / width, size / height)
        axes = figure.add_axes(box, sharex=stack[0] if stack else None)
        axes.xaxis.set_major_locator(MaxNLocator(int(width), steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid(True)
        stack.append(axes)
        top += gap
    return Chart(name, title, figure), stack


def rows(
    found: Findings,
    name: str,
    title: str,
    labels: Sequence[str],
    values: Sequence[str],
    *,
    width: float = HALF_WIDTH,
    note: str = "",
) -> tuple[Chart, Axes]:
    """A chart with a row for each label, at y = 0, 1... downwards, and its value on the right."""
    labels = [plain(label) for label in labels]
    left, right = (0.25 + CHARACTER_WIDTH * max(map(len, texts)) for texts in (labels, values))
    narrowest = left + right + 2.2
    chart, (axes,) = panels(
        found,
        name,
        title,
        [ROW_HEIGHT * (len(labels) + 0.4)],
        width=width if narrowest <= width else max(FULL_WIDTH, narrowest),
        left=left,
        right=right,
        note=note,
    )
    axes.set_ylim(len(labels) - 0.3, -0.7)
    axes.set_yticks([])  # plain texts cost a fraction of what ticks do
    beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center"}
    for y, (label, value) in enumerate(zip(labels, values, strict=True)):
        axes.text(-0.015, y, label, ha="right", **beside)
        axes.text(1.015, y, value, **beside)
    if len(labels) > 8:
        for y in range(0, len(labels), 2):  # stripes lead the eye across a tall chart
            axes.axhspan(y - 0.5, y + 0.5, color="#F4F5F7", linewidth=0, zorder=0)
    return chart, axes


def error_axis(axes: Axes, errors: Sequence[float]) -> None:
    """A logarithmic x axis that holds these positive errors."""
    axes.set_xscale("log")
    axes.set_xlim(min(errors) / 10, max(errors) * 10)
    axes.xaxis.set_major_locator(LogLocator(numticks=6))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0e}"))
    axes.set_xlabel("largest error, relative to the largest output")


def plain(text: str, longest: int = LONGEST_LABEL) -> str:
    """Text that SVG can hold and a margin can fit. Node names differ at their ends: keep both."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
