"""The benchmark counts the right bytes, gives peers the same work, and notices a wrong result."""

import dataclasses
import json
import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import restride as rs
from restride import bench
from restride.bench import catalog, command, data, floor, peers, plot, report, workload
from restride.bench.layout import item_bytes
from support import to_host


@pytest.fixture
def runner(device, monkeypatch):
    """One that calls each thing once, and times nothing."""
    monkeypatch.setattr(
        "restride.bench.runner.time_call", lambda call, wait, _: wait(call()) or 1.0
    )
    monkeypatch.setattr(bench.Runner, "copy_rate", 1e9)
    return bench.Runner(device)


def small_rows(family):
    return list(catalog._CATALOG[family](catalog._Scale(64)))


def counted_floor(access):
    layout, (low, high) = access.layout, access.band
    positions = layout.view(np, np.arange(layout.storage_elements))
    if access.band != (None, None):
        d = np.arange(layout.shape[-1]) - np.arange(layout.shape[-2])[:, None]
        inside = (d >= (d.min() if low is None else low)) & (
            d <= (d.max() if high is None else high)
        )
        positions = positions[..., inside]
    per_sector = 32 // item_bytes(layout.dtype)
    touched = np.unique(np.unique(positions) // per_sector, return_counts=True)[1]
    return 32 * access.fraction * (len(touched) + access.written * (touched < per_sector).sum())


def test_floors_match_a_count_of_sectors():
    for row in bench.random_workloads(150, 0, 2**14, 2**17):
        for access in row.accesses:
            if 0 not in access.layout.strides[-2:]:
                assert floor.floor_bytes(access) == pytest.approx(counted_floor(access), 0.05), (
                    row.name
                )


@pytest.mark.parametrize("family", bench.FAMILIES)
def test_every_row_is_right(runner, family):
    for row in small_rows(family):
        assert runner.measure(row).errors == {}, row.name


def test_random_rows_are_right(runner):
    for row in bench.random_workloads(120, 1, 2**10, 2**18):
        assert runner.measure(row).errors == {}, row.name


@pytest.mark.filterwarnings("ignore:index_reduce")
@pytest.mark.parametrize("name", ["torch", "jax"])
def test_peers_do_the_same_work(name):
    jax = pytest.importorskip("jax")
    home, peer = bench.Runner("cpu").home, peers.make_peer(name, "cpu")
    rows = bench.random_workloads(80, 2, 2**10, 2**12)
    # No peer reduces narrow floats in float32, and each rounds at other steps.
    for row in (row for row in rows if not re.match(r"\w+reduce_ \w+ b?f16", row.name)):
        for way in peer.ways(row):
            results = [
                library.bind(row, [data.draw(home, x, i) for i, x in enumerate(row.operands)])()
                for library in (home, way)
            ]
            assert np.array_equal(*map(to_host, results)), row.name
    jax.config.update("jax_enable_x64", False)


def test_pytorch_stays_inside_an_output_with_permuted_batches():
    shape = (6, 4, 5, 3)
    out = bench.Layout("float32", (5, 4, 3, 6), axes=(3, 1, 0, 2))
    row = workload.into(out, workload.tril(bench.Layout("float32", shape), 0))
    storages = [np.zeros(3600, "float32"), np.ones(360, "float32")]
    peers.make_peer("torch", "cpu").bind(row, storages)()
    assert storages[0][:360].sum() == storages[0].sum() == np.tril(np.ones(shape)).sum()


def test_a_wrong_result_fails_its_row(runner):
    right = workload.triu(bench.Layout("float32", (8, 8)), 0)
    wrong = dataclasses.replace(right, call=lambda api, x: api.triu(x, int(api is rs)))
    assert "differs" in runner.measure(wrong).errors["restride"]


def test_the_summary_of_a_sweep_sets_small_rows_apart():
    times = [(1e-9, 4e-6, 8e-6), (1e-4, 2e-4, 1.8e-4), (1e-4, 1.25e-4, 1.2e-4)]
    rows = [bench.Result("random", "", ours, least, {"a": peer}) for least, ours, peer in times]
    figures = report.summarize(rows)["random"]
    assert figures["large_share"]["mean"] == pytest.approx((0.5 * 0.8) ** 0.5)
    assert figures["speedup"]["slower"] == 1
    assert "2 large rows, 1 of them under 70%" in report.summary(rows)


def test_the_command(runner, tmp_path, capsys):
    cases = tmp_path / "cases.json"
    cases.write_text('{"cases": [{"shape": [5, 6, 7], "axes": [2, 0, 1], "dtype": "int16"}]}')
    options = "--existing --family small --random 3 --sizes 4K 8K --json --peers none"
    assert command.main(["--device", runner.device, "--cases", str(cases), *options.split()]) == 0
    families = json.loads(capsys.readouterr().out)["families"]
    assert families["cases"]["share"]["mean"] == pytest.approx(2 * 5 * 6 * 7 * 2 / 1e9, 0.1)
    assert families["small"]["rows"] > 0


def test_a_peer_that_misses_a_row_gains_nothing_in_the_chart():
    rows = [
        bench.Result("copy", "", 1.0, 1.0, {"torch": 2.0, "jax": 2.0}),
        bench.Result("copy", "", 4.0, 1.0, {"torch": 8.0}),
        bench.Result("small", "", 1.0, None, {"torch": 2.0}),
    ]
    expected = {"restride": 0.5, "torch": 0.25, "jax": 0.25}
    assert plot.shares(rows) == {"copy": pytest.approx(expected)}


def test_a_chart_of_a_run_and_of_saved_ones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bench.Runner, "copy_rate", 1e6)
    options = "--device cpu --peers numpy --random 2 --sizes 4K 8K --json a.json --plot a.png"
    assert command.main(options.split()) == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")

    row = bench.Result("copy", "", 4.0, 3.0, {"cupy": 10.0})
    name = "<A&B> $1$"
    (tmp_path / "b.json").write_text(
        report.as_json(report.Run("cuda:0", {"name": name}, 2e12, [row]))
    )
    assert command.main(["--load", "a.json", "b.json", "--plot", "both.svg"]) == 0
    texts = set(ElementTree.parse("both.svg").getroot().itertext())
    assert {"NumPy", "CuPy", "75", "30", f"{name}: share of a plain copy's 2,000 GB/s"} <= texts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--plot a.pdf", ".svg or a .png"),
        ("--plot a.svg", "needs matplotlib"),
        ("--load a.json", "needs --plot"),
        ("--load a.json --plot a.svg", "a.json was not written by --json"),
    ],
)
def test_a_chart_that_cannot_be_drawn(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    (tmp_path / "a.json").write_text("{}")
    with pytest.raises(SystemExit, match="2"):
        command.main(["--device", "cpu", "--peers", "none", *options.split()])
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]


@pytest.mark.parametrize("text", ["[]", "{", '{"cases": [{"shape": [2, 3], "axes": [0, 0]}]}'])
def test_a_bad_file_of_cases(tmp_path, text):
    (tmp_path / "cases.json").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        command.main(
            ["--device", "cpu", "--peers", "none", "--cases", str(tmp_path / "cases.json")]
        )
