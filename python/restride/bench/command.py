"""python -m restride bench"""

import argparse
import functools
import pathlib
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

import tqdm

import restride as rs
from restride import _core
from restride.bench import calls, catalog, peers, plot, report, sweep
from restride.bench.runner import Runner
from restride.bench.timing import Result
from restride.bench.workload import Workload

_CALL_FAMILIES = {"small": calls.small_calls, "first": calls.first_calls}
_FAMILIES = (*catalog.FAMILIES, *_CALL_FAMILIES)


def _names(choices: Sequence[str], text: str) -> list[str]:
    names = text.split(",")
    if not set(names) <= set(choices):
        raise argparse.ArgumentTypeError(f"expected some of {','.join(choices)}, not {text}")
    return names


def _size(text: str) -> int:
    if not (match := re.fullmatch(r"([1-9]\d*)(?:([KMG])(?:iB)?)?", text)):
        raise argparse.ArgumentTypeError(f"expected a size such as 4K, 64M or 1G, not {text}")
    return int(match[1]) << 10 * " KMG".index(match[2] or " ")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m restride bench",
        description="Time restride beside the installed peers, and check its results. A row's "
        "floor is the bytes it must move at a plain copy's rate, and its share is floor over time.",
    )
    add = parser.add_argument
    add("--device", help="cpu, cuda:N or vulkan:N (default: cuda:0, or else the CPU)")
    for option, choices, default in (
        ("--family", _FAMILIES, "all, unless --cases or --random is given"),
        ("--peers", (*peers.PEER_NAMES, "none"), "all that are installed"),
    ):
        text = f"some of {', '.join(choices)}, joined by commas (default: {default})"
        add(option, type=functools.partial(_names, choices), action="extend", help=text)
    add("--arrays", choices=("numpy", "torch", "cupy"), help="whose arrays restride is given")
    add("--filter", default="", metavar="TEXT", help="only the rows whose name contains this")
    add("--cases", type=pathlib.Path, metavar="FILE", help='{"cases": [{"shape": .., "axes": ..}]}')
    add("--existing", action="store_true", help="write the --cases into an existing output")
    add("--random", type=int, default=0, metavar="N", help="N random workloads, worst first")
    add("--seed", type=int, default=0, help="for --random")
    add(
        "--sizes",
        type=_size,
        nargs=2,
        default=(2**12, 2**30),
        metavar=("LEAST", "MOST"),
        help="bytes in the largest operand of --random (default: 4K 1G)",
    )
    add("--json", nargs="?", const="-", metavar="FILE", help="write JSON there, or print only it")
    add("--plot", type=pathlib.Path, metavar="FILE", help="draw a chart there, as .svg or .png")
    add(
        "--load",
        type=pathlib.Path,
        nargs="+",
        metavar="JSON",
        help="measure nothing, and --plot these saved runs, one panel each",
    )
    return parser


def _rows(options: argparse.Namespace, runner: Runner) -> Iterator[calls.Row]:
    def measured(workloads: list[Workload]) -> Iterator[calls.Row]:
        return ((row.name, functools.partial(runner.measure, row)) for row in workloads)

    for family in options.family or (() if options.cases or options.random else _FAMILIES):
        if family in _CALL_FAMILIES:
            yield from _CALL_FAMILIES[family](runner)
        else:
            yield from measured(catalog.workloads(family, runner.device))
    if options.cases:
        yield from measured(catalog.read_cases(options.cases, options.existing))
    yield from measured(sweep.random_workloads(options.random, options.seed, *options.sizes))


def _runner(options: argparse.Namespace) -> Runner:
    device = options.device or ("cuda:0" if "cuda:0" in rs.devices() else "cpu")
    _core._capabilities(device)  # Says why, if the device cannot be used.
    usual = () if device.startswith("vulkan") else peers.PEER_NAMES
    names = options.peers or [name for name in usual if peers.runs_on(name, device)]
    return Runner(device, [name for name in names if name != "none"], options.arrays)


def _measure(runner: Runner, rows: Sequence[Callable[[], Result]], table: TextIO) -> report.Run:
    """Prints each row as it comes, but the random ones last, worst first."""
    say = functools.partial(tqdm.tqdm.write, file=table)
    names = list(runner.peers)
    hardware = _core._capabilities(runner.device)
    say(f"{runner.device}: {hardware['name']} ({hardware['target']}), on {runner.arrays} arrays")
    say(f"a plain copy moves {runner.copy_rate / 1e9:.1f} GB/s\n\n{report.header(names)}")
    results: list[Result] = []
    swept: list[Result] = []
    for measure in tqdm.tqdm(rows, unit="row", leave=False, disable=None):
        result = measure()
        if result.family.startswith("random"):
            swept.append(result)
        else:
            results.append(result)
            say(report.row(result, names))
            table.flush()
    for result in report.worst_first(swept):
        results.append(result)
        say(report.row(result, names))
    say(f"\n{report.summary(results)}")
    return report.Run(runner.device, hardware, runner.copy_rate, results)


def _run(options: argparse.Namespace) -> int:
    runner = _runner(options)
    rows = [measure for name, measure in _rows(options, runner) if options.filter in name]
    if not rows:
        raise ValueError("no row is selected")
    # These fail now, and not after the whole run.
    if options.plot:
        plot.check(options.plot)
    for path in (options.json, options.plot):
        if path not in (None, "-"):
            open(path, "a").close()

    run = _measure(runner, rows, sys.stderr if options.json == "-" else sys.stdout)
    if options.json == "-":
        print(report.as_json(run))
    elif options.json:
        pathlib.Path(options.json).write_text(report.as_json(run) + "\n")
    if options.plot:
        plot.draw([run], options.plot)
    return int(any(result.seconds is None for result in run.results))


def _draw_saved(options: argparse.Namespace) -> int:
    if not options.plot:
        raise ValueError("--load needs --plot")
    runs = [report.read_json(path) for path in options.load]
    for run in runs:
        run.results = [
            result
            for result in run.results
            if result.family in (options.family or [result.family])
            and options.filter in result.name
        ]
    plot.draw(runs, options.plot)
    return 0


def main(arguments: Sequence[str]) -> int:
    """Returns 1 if restride failed on some row."""
    parser = _parser()
    options = parser.parse_args(arguments)
    try:
        return _draw_saved(options) if options.load else _run(options)
    except (OSError, RuntimeError, ValueError) as error:
        parser.error(str(error))
