"""The parts of tools/benchmark that need no GPU."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

TOOL = Path(__file__).parents[2] / "tools/benchmark"

pytestmark = pytest.mark.without_gpu


def make_row(suite, name, peer_us, error=1e-7):
    return {
        "suite": suite,
        "name": name,
        "precision": "fp32",
        "device": "GPU",
        "torch": "2",
        "peer_us": peer_us,
        "forward_us": 10,
        "prepare_us": 30,
        "floor_us": 5,
        "error": error,
        "torch_error": 2e-7,
        "allowed_error": 1e-6,
        "prepared_bytes": 1 << 20,
        "workspace_bytes": 1 << 19,
        "cublas_us": 6,
        "flops": 4e9,
        "forward_steps": [{"us": 2}, {"us": 8}],
    }


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(TOOL)


def test_report(call, tmp_path):
    rows = [make_row("core-fp32", "a<b", 20), make_row("core-fp32", "c", 80, error=1)]
    (tmp_path / "results.json").write_text(json.dumps([*rows, make_row("product", "p", 0)]))
    call(sys.executable, TOOL / "benchmark.py", "--report-only", "-o", ".")

    tables = (tmp_path / "tables.md").read_text().replace("\u00d7", "x")
    assert "Geometric mean 4.00x, least 2.00x." in tables
    assert "| 20.0 | 10.0 | **2.00x** | 5.0 | 30.0 | 0.50x | 1.0e-07 | 2.0e-07 | 1.5 |" in tables
    assert "1.0e+00 **too high**" in tables
    assert "| `p` | fp32 | 6.0 | 8.0 | 500 | **75%** |" in tables


def make_race(suite, name, speedup, setting="default", **more):
    side = {"us": 10, "wall_us": 40, "error": 1e-7, "peak_bytes": 3 << 20, "kept_bytes": 1 << 20}
    return {
        "suite": suite,
        "setting": setting,
        "name": name,
        "device": "GPU",
        "torch": "2",
        "allowed_error": 1e-6,
        "fuser": side,
        "inductor": side | {"us": 10 * speedup, "wall_us": 20, "peak_bytes": 2 << 20},
    } | more


def test_report_of_races(call, tmp_path):
    rows = [
        make_race("level2_products", "a<b", 2, work_left=1),
        make_race("level2_convolutions", "b", 8, work_left=1),
        make_race("level2_convolutions", "c", 32, work_left=0.1),
        make_race("level2_convolutions", "c", 4, "bf16", work_left=0.1),
        make_race("batch1", "d", 3),
    ]
    (tmp_path / "modules.json").write_text(json.dumps(rows))
    call(sys.executable, TOOL / "benchmark.py", "--report-only", "-o", ".")

    tables = (tmp_path / "tables.md").read_text().replace("\u00d7", "x")
    assert "-default`, over half the work removed | 1 | **32.0x** | 32.0x |" in tables
    assert "| All of KernelBench's level 2 | 3 | **8.00x** | 2.00x |" in tables
    assert "| `d` | 20 | 40 | **0.50x** | 1.0e-07 | 1.0e-06 | 3 / 2 | 1 |" in tables
    chart = ElementTree.parse(tmp_path / "level2.svg").getroot()
    widths = [int(bar.get("width")) for bar in chart if bar.get("height") == "10"]
    assert widths == [420, 168, 252, 84]
    assert "d, batch 1" in (tmp_path / "networks.svg").read_text()


def test_new_results_replace_their_own(tool, tmp_path):
    from results import Results

    results = Results(tmp_path / "new/rows.json")
    for name, row in [("a", {"us": 1}), ("b", {"us": 2}), ("c", {"us": 3}), ("a", {"us": 4})]:
        results.replace({"name": name}, row)
    results.replace({"name": "b"}, None)
    assert Results(results.path).rows == [{"name": "a", "us": 4}, {"name": "c", "us": 3}]


def test_every_workload_is_a_model_to_pytorch(tool):
    import measure
    import workload

    assert all(measure.estimate_bytes(each) > 0 for each in workload.list_workloads())


def test_errors_are_measured_against_f64(tool, emulator, fuser, monkeypatch):
    import measure
    import workload

    monkeypatch.setattr(measure, "DEVICE", "cpu")
    monkeypatch.setattr(measure.torch, "compile", lambda graph, **options: graph)
    sizes = {"batch": 5, "in": 64, "out": 32}
    errors = measure.measure_errors(
        workload.Workload("", TOOL / "linear.json", "bf16", sizes), fuser
    )
    assert 1e-3 < errors["error"] < errors["allowed_error"] < 1e-2
