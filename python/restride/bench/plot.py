"""Runs as a chart: for each family, restride beside each peer, as a share of the memory's rate."""

import importlib
import pathlib
import statistics
from collections.abc import Sequence
from typing import Any

from restride.bench import report
from restride.bench.report import Run
from restride.bench.timing import Result

# The background is clear, so these colours read on both white and black.
_INK = "#787f89"
_LIBRARIES = {
    "restride": ("restride", "#e8590c"),
    "torch": ("PyTorch", "#8fb4dc"),
    "compile": ("torch.compile", "#3f76b4"),
    "numpy": ("NumPy", "#9aa0a8"),
    "cupy": ("CuPy", "#5ba58a"),
    "jax": ("JAX", "#9b86c4"),
}
_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "figure.constrained_layout.hspace": 0.06,
    "text.color": _INK,
    "xtick.color": _INK,
    "ytick.color": _INK,
    "axes.edgecolor": _INK,
    "axes.spines.top": False,
    "axes.spines.left": False,
    "axes.spines.right": False,
    # Text stays text, and the same runs give the same file.
    "svg.fonttype": "none",
    "svg.hashsalt": "restride",
}


def check(path: pathlib.Path) -> None:
    """Raises ValueError if no chart can be drawn there."""
    if path.suffix.lower() not in (".svg", ".png"):
        raise ValueError(f"a chart is an .svg or a .png file, not {path}")
    try:
        importlib.import_module("matplotlib")
    except ImportError as error:
        raise ValueError("a chart needs matplotlib: pip install matplotlib") from error


def shares(results: Sequence[Result]) -> dict[str, dict[str, float]]:
    """For each family that has floors, each library's mean share. A peer's is restride's times
    their mean ratio, so that missing some rows neither helps nor hurts it.
    """
    families = {}
    for family, members in report.by_family(results).items():
        rows = [r for r in (report.large(members) if "random" in family else members) if r.share]
        if not rows:
            continue
        ours = statistics.geometric_mean(r.share for r in rows if r.share)
        families[family] = {"restride": ours}
        for peer in _LIBRARIES:
            if ratios := [r.seconds / r.peers[peer] for r in rows if r.seconds and peer in r.peers]:
                families[family][peer] = ours * statistics.geometric_mean(ratios)
    return families


def _draw_panel(axes: Any, run: Run) -> None:
    families = shares(run.results)
    if not families:
        raise ValueError(f"no row of the run on {run.device} has a share to draw")
    names = [name for name in _LIBRARIES if any(name in found for found in families.values())]
    width = 0.82 / max(len(names), 3)
    for slot, name in enumerate(names):
        offset = (slot - (len(names) - 1) / 2) * width
        bars = {
            x + offset: found[name] for x, found in enumerate(families.values()) if name in found
        }
        label, colour = _LIBRARIES[name]
        heights = [100 * share for share in bars.values()]
        drawn = axes.bar(list(bars), heights, 0.9 * width, color=colour, label=label)
        emphasis = {"color": colour, "weight": "bold"} if name == "restride" else {}
        axes.bar_label(drawn, fmt="%.0f", padding=1.5, size=7.5, **emphasis)
    axes.axhline(100, color=_INK, linewidth=0.6, alpha=0.3, zorder=0)
    axes.set_xticks(range(len(families)), list(families))
    axes.set_xlim(-0.5, len(families) - 0.5)
    axes.set_ylim(0, 1.06 * max(axes.get_ylim()[1], 105))
    axes.set_yticks([0, 50, 100], ["0", "50%", "100%"])
    axes.tick_params(length=0)
    hardware = run.hardware["name"]
    if run.device == "cpu":
        hardware = f"CPU, {run.hardware['threads']} threads, {run.hardware['target']}"
    title = f"{hardware}: share of a plain copy's {run.copy_rate / 1e9:,.0f} GB/s"
    axes.set_title(title, loc="left", size=10, weight="bold", color=_INK, parse_math=False)


def draw(runs: Sequence[Run], path: pathlib.Path) -> None:
    """One panel for each run."""
    check(path)
    matplotlib, figures = map(importlib.import_module, ("matplotlib", "matplotlib.figure"))
    with matplotlib.rc_context(_STYLE):
        columns = max(6, *(len(shares(run.results)) for run in runs))
        figure = figures.Figure((1.4 * columns, 0.4 + 2.3 * len(runs)), layout="constrained")
        legend = {}
        for axes, run in zip(figure.subplots(len(runs), squeeze=False).flat, runs, strict=True):
            _draw_panel(axes, run)
            legend.update({bars.get_label(): bars for bars in axes.containers})
        labels = [label for label, _ in _LIBRARIES.values() if label in legend]
        handles = [legend[label] for label in labels]
        figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
        figure.savefig(path, dpi=150, transparent=True, metadata={"Date": None})
