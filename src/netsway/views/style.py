"""What all drawings share: colours, plain labels, and figures that need no pyplot."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netsway.data.names import right_to_left
from netsway.runtime.writing import atomic
from netsway.views.words import label, shortened

# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")
BLUE, ORANGE = PALETTE[:2]
GREY, INK, OPPOSED = "#9AA1A9", "#1F2933", "#B0127C"


def colour(rank: int) -> str:
    """Return the colour of the group of this rank. Those past the palette share grey."""
    return PALETTE[rank] if 0 <= rank < len(PALETTE) else GREY


def literal(name: object, longest: int = 24) -> str:
    """Return a name that matplotlib draws as it is: not as a formula, and not left off a legend."""
    text = re.sub("[\x00-\x1f\x7f-\x9f]", " ", label(name))
    # The left-to-right mark keeps what follows such a name in its place.
    text = shortened(text, longest) + "\u200e" * right_to_left(text)
    return re.sub("^_", " _", text.replace("$", r"\$"))


def figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (6, 4)
) -> tuple[Figure, Any]:
    """Return a figure, of a size in inches, and its axes."""
    sheet = Figure(figsize=size, layout="constrained")
    return sheet, sheet.subplots(rows, columns)


def tidy(ax: Axes, across: str = "", up: str = "") -> None:
    """Name the axes, and take away the frame."""
    ax.set(xlabel=across, ylabel=up)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)


def save_figure(sheet: Figure, path: str | Path) -> None:
    """Write the figure in the format that the name's ending gives."""
    with atomic(path) as temporary:
        sheet.savefig(temporary, format=Path(path).suffix[1:], dpi=150)


def svg(sheet: Figure, name: str) -> str:
    """Return the figure as an element of a page. `name` keeps its ids apart from the others'."""
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser sets the type.
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        sheet.savefig(text, format="svg", metadata=blank, transparent=True)
    element = "<svg" + text.getvalue().partition("<svg")[2]
    return re.sub(r'<g id="[^"]*"|<style.*?</style>', lambda m: "<g" * (m[0][1] == "g"), element)
