"""Each ratio beside its target, as a picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.speed.rows import Row


def plot(rows: Sequence[Row], path: Path) -> None:
    aimed = [row for row in reversed(rows) if row.target]
    names = [row.name.replace("`", "") for row in aimed]
    figure = Figure(figsize=(8.5, 0.23 * len(aimed) + 0.9), layout="constrained")
    axes = figure.subplots()
    places, ratios = range(len(aimed)), [row.ratio for row in aimed]
    targets = [float(row.target or 0) for row in aimed]
    colours = ["#c0392b" if row.is_missed else "#1f6fb2" for row in aimed]
    axes.hlines(places, targets, ratios, colors=colours, linewidth=1)
    axes.scatter(targets, places, marker="|", color="black", label="target")
    axes.scatter(ratios, places, color=colours, zorder=3, label="measured (red: missed)")
    axes.set(xscale="log", xlabel="the peer's cost over ours; further right is better")
    axes.set_ylim(-1, len(aimed))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(places, names, fontsize=8)
    axes.grid(axis="x", alpha=0.3)
    axes.legend(loc="upper left", fontsize=8)
    figure.savefig(path, dpi=100)
