"""Results as a table, and as JSON."""

import dataclasses
import json
import pathlib
import statistics
from collections.abc import Sequence
from typing import Any

from restride.bench.timing import Result

_COLUMN = 9
_LARGE_SECONDS = 20e-6
_LOW_SHARE = 0.7
_SLOWER = 1.05


@dataclasses.dataclass
class Run:
    """What one command measured."""

    device: str
    hardware: dict[str, Any]
    #: In bytes a second.
    copy_rate: float
    results: list[Result]


def _microseconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e6:.2f}" if seconds < 1e-4 else f"{seconds * 1e6:.0f}"


def _figure(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0%}" if key == "share" else f"{value:.2f}x"


def _line(cells: Sequence[str], name: str) -> str:
    return "".join(cell.rjust(_COLUMN) for cell in cells) + f"  {name}"


def header(peers: Sequence[str]) -> str:
    """The table's first line."""
    return _line(["floor", "restride", *peers, "share", "speedup"], "workload (times in µs)")


def row(result: Result, peers: Sequence[str]) -> str:
    """A result's line, and one more for each failure."""
    times = [result.floor_seconds, result.seconds, *map(result.peers.get, peers)]
    figures = [_figure("share", result.share), _figure("speedup", result.speedup)]
    failures = [f"    {name} FAILED: {error}" for name, error in result.errors.items()]
    return "\n".join([_line([*map(_microseconds, times), *figures], result.name), *failures])


def worst_first(results: Sequence[Result]) -> list[Result]:
    """Failures, and then by speedup or, with no peer, by share."""
    return sorted(results, key=lambda result: result.speedup or result.share or 0)


def by_family(results: Sequence[Result]) -> dict[str, list[Result]]:
    """In the order of their first rows."""
    families = dict.fromkeys(result.family for result in results)
    return {family: [r for r in results if r.family == family] for family in families}


def large(results: Sequence[Result]) -> list[Result]:
    """Those whose share tells more than a call's fixed cost."""
    return [result for result in results if (result.floor_seconds or 0) >= _LARGE_SECONDS]


def _mean_and_worst(rows: Sequence[Result], key: str) -> dict[str, Any] | None:
    if not (figures := [(getattr(r, key), r.name) for r in rows if getattr(r, key)]):
        return None
    worst, name = min(figures)
    mean = statistics.geometric_mean(figure for figure, _ in figures)
    return {"mean": mean, "worst": worst, "worst_row": name}


def _family_figures(rows: Sequence[Result], swept: bool) -> dict[str, Any]:
    figures: dict[str, Any] = {"rows": len(rows), "failed": sum(r.seconds is None for r in rows)}
    for key in ("share", "speedup"):
        if found := _mean_and_worst(rows, key):
            figures[key] = found
    if "speedup" in figures:
        figures["speedup"]["slower"] = sum(r.speedup * _SLOWER < 1 for r in rows if r.speedup)
    if swept and (found := _mean_and_worst(large(rows), "share")):
        low = sum(r.share < _LOW_SHARE for r in large(rows) if r.share)
        figures["large_share"] = found | {"rows": len(large(rows)), "low": low}
    return figures


def summarize(results: Sequence[Result]) -> dict[str, dict[str, Any]]:
    """For each family, the geometric mean and the worst row of the share and of the speedup. A
    random family also has the share of its large rows.
    """
    return {
        name: _family_figures(rows, "random" in name) for name, rows in by_family(results).items()
    }


def summary(results: Sequence[Result]) -> str:
    """The figures of summarize(), as text."""

    def text(key: str, found: dict[str, Any]) -> str:
        mean, worst = _figure(key, found["mean"]), _figure(key, found["worst"])
        return f"{key} {mean}, worst {worst} ({found['worst_row']})"

    lines = []
    for family, figures in summarize(results).items():
        lines.append(f"{family}: {figures['rows']} rows, {figures['failed']} failed")
        if found := figures.get("share"):
            lines.append(f"  {text('share', found)}")
        if found := figures.get("large_share"):
            lines.append(
                f"  {found['rows']} large rows, {found['low']} of them under {_LOW_SHARE:.0%}: "
                + text("share", found)
            )
        if found := figures.get("speedup"):
            lines.append(f"  {text('speedup', found)}")
            lines.append(f"  {found['slower']} rows over {_SLOWER - 1:.0%} slower than a peer")
    return "\n".join(lines)


def as_json(run: Run) -> str:
    """Every row, and the summary."""
    rows = [{**dataclasses.asdict(r), "share": r.share, "speedup": r.speedup} for r in run.results]
    return json.dumps(vars(run) | {"results": rows, "families": summarize(run.results)}, indent=1)


def read_json(path: pathlib.Path) -> Run:
    """The run that as_json() wrote."""

    def fields_of(kind: Any, saved: Any) -> Any:
        return kind(*(saved[field.name] for field in dataclasses.fields(kind)))

    try:
        run: Run = fields_of(Run, json.loads(path.read_text()))
        run.results = [fields_of(Result, row) for row in run.results]
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} was not written by --json") from error
    return run
