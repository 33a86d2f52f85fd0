"""The comparison with the peers, as a small picture."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.speed.report import duration
from benchmarks.speed.stage import FULL, SMALL, Shape, Timings

_PANELS = {
    "Save 200 B": ("save", SMALL),
    "Save 10 KB": ("save", FULL),
    "Load 50 entries of 10 KB": ("list", FULL),
}
_OURS, _THEIRS, _INK = "#1f6feb", "#b6bec8", "#24292f"
_STYLE = {
    "svg.fonttype": "none",  # text stays text, which keeps the file small
    "svg.hashsalt": "orgmem",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 10,
    "text.color": _INK,
}


def draw(timings: Timings, path: Path) -> None:
    with rc_context(_STYLE):
        figure = Figure(figsize=(9, 2.3), layout="constrained")
        panels = figure.subplots(ncols=len(_PANELS), sharey=True)
        for axes, (title, (feature, shape)) in zip(panels, _PANELS.items(), strict=True):
            _draw_bars(axes, timings, feature, shape)
            axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
        panels[0].invert_yaxis()
        caption = "Median time; each panel has its own scale. Only orgmem guards what it saves."
        figure.supxlabel(caption, fontsize=9)
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def _draw_bars(axes: Axes, timings: Timings, feature: str, shape: Shape) -> None:
    times = {c.who: time for c, time in timings.items() if (c.feature, c.shape) == (feature, shape)}
    colours = [_OURS if who == "orgmem" else _THEIRS for who in times]
    bars = axes.barh(list(times), list(times.values()), color=colours, height=0.65)
    axes.bar_label(bars, list(map(duration, times.values())), padding=4)
    axes.set(xlim=(0, max(times.values()) * 1.35), xticks=[])
    axes.tick_params(left=False)
    axes.spines[:].set_visible(False)
