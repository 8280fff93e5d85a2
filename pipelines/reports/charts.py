"""Charts as inline SVG. Their text takes its colour from the page, and they need no script."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

WIDTH, HEIGHT, ROW_HEIGHT = 4.4, 2.6, 0.28  # in inches: drawn at about this size on a phone
LONGEST_NAME = 26
# Each can be seen on a light page and on a dark one.
COLOURS = ("#3a87c8", "#cf7a12", "#1e9a78", "#b55ba0", "#7d8794", "#d0523c", "#9a9a1e", "#7b6fe0")
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "genes",
    "text.parse_math": False,  # a user's $ is a dollar
    "font.size": 11,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.axisbelow": True,
    "grid.color": "#7d879440",
}


@dataclass(frozen=True)
class Series:
    """Points of one colour. `notes` show on hovering."""

    name: str
    x: Sequence[float]
    y: Sequence[float]
    line: bool = False
    notes: Sequence[str] = ()


def histogram(edges: Sequence[float], counts: Mapping[str, Sequence[int]], *, x_label: str) -> Markup:
    """Stacked bars: each series has one count for each pair of neighbouring edges."""
    with _axes(x_label, "rows") as axes:
        axes.hist([edges[:-1]] * len(counts), edges, weights=list(counts.values()), stacked=True, rwidth=0.9)
        axes.locator_params("y", integer=True)
        return _figure(axes, list(counts))


def scatter(series: Sequence[Series], *, x_label: str, y_label: str) -> Markup:
    """Points, joined where a series has `line`."""
    with _axes(x_label, y_label) as axes:
        for one in series:
            (line,) = axes.plot(one.x, one.y, "-" if one.line else " ")
            _points(axes, one.x, one.y, one.notes or [one.name] * len(one.x), line.get_color())
        return _figure(axes, [one.name for one in series])


def bars(values: Mapping[str, float], *, label: str, format: str = "{:,.3g}") -> Markup:
    """A bar from zero for each name."""
    with _axes(label, rows=list(values)) as axes:
        colours = [COLOURS[int(value < 0)] for value in values.values()]
        drawn = axes.barh(range(len(values)), list(values.values()), 0.6, color=colours)
        axes.bar_label(drawn, fmt=format, padding=3)
        axes.margins(x=0.3)
        return _figure(axes)


def intervals(estimates: Mapping[str, tuple[float, float, float]], *, label: str) -> Markup:
    """A (value, low, high) for each name, and a dashed line at zero."""
    with _axes(label, rows=list(estimates)) as axes:
        values, lows, highs = np.reshape(list(estimates.values()), (-1, 3)).T
        notes = ["{:.3g} ({:.3g} to {:.3g})".format(*one) for one in estimates.values()]
        axes.axvline(0, color=COLOURS[4], linestyle="--", linewidth=1)
        axes.hlines(range(len(values)), lows, highs)
        _points(axes, values, range(len(values)), notes, COLOURS[0])
        return _figure(axes)


def _points(axes: Axes, x: Any, y: Any, notes: Sequence[str], colour: Any) -> None:
    shown = np.isfinite(np.add(x, y))
    axes.scatter(*np.array([x, y])[:, shown], color=colour, urls=list(compress(notes, shown)))


@contextmanager
def _axes(x_label: str, y_label: str = "", rows: Sequence[str] = ()) -> Iterator[Axes]:
    # The browser sets the text, so a glyph that matplotlib's font lacks is no fault.
    with matplotlib.rc_context(matplotlib.rcParamsDefault | STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure((WIDTH, HEIGHT if y_label else 0.7 + ROW_HEIGHT * len(rows)), layout="constrained")
        axes = figure.add_subplot(ylabel=y_label, frame_on=False)
        figure.supxlabel(x_label, size="medium")
        axes.grid(axis="y" if y_label else "x")
        axes.tick_params(length=0)
        if not y_label:
            names = [name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…" for name in rows]
            axes.set(yticks=range(len(rows)), yticklabels=names, ylim=(len(rows) - 0.5, -0.5))
        yield axes


def _figure(axes: Axes, names: Sequence[str] = ()) -> Markup:
    """The legend is HTML, which wraps on a narrow page."""
    axes.figure.canvas.print_figure(file := io.StringIO(), format="svg", facecolor="none")
    frame, drawing = re.findall(r'(viewBox="[^"]*").*?</metadata>(.*)', file.getvalue(), re.S)[0]
    # A point's link carries its note, already escaped.
    drawing = re.sub(r"""(?s)<a xlink:href=(["'])(.*?)\1[^>]*>""", r"<g><title>\2</title>", drawing)
    drawing = re.sub(r"(<use [^>]*)xlink:", r"\1", drawing.replace("</a>", "</g>"))
    key = Markup('<span class="key" style="color: {}">{}</span> ')
    keys = [key.format(COLOURS[n % len(COLOURS)], name) for n, name in enumerate(names) if len(names) > 1]
    return Markup(
        '<figure class="chart"><svg {} role="img" aria-label="{}">{}<figcaption>{}</figcaption></figure>'
    ).format(
        Markup(frame),
        f"{axes.get_ylabel()} {axes.figure.get_supxlabel()}",
        Markup(drawing),
        Markup().join(keys),
    )
