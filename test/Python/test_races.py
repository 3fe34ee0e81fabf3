"""The suites of tools/benchmark/race.py give their rows and tables."""

import json
import re
import sys
from pathlib import Path

import pytest

RACE = Path(__file__).with_name("fake_race.py")
BENCHMARK = Path(__file__).parents[2] / "tools/benchmark/benchmark.py"

pytestmark = pytest.mark.without_gpu


@pytest.fixture
def race(call, build, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(build / "python"), prepend=":")
    return lambda *words, **keys: call(sys.executable, RACE, "-o", ".", "--cores=1", *words, **keys)


def test_suites(race, call, tmp_path):
    printed = race("autotuned-bf16/vit", "first_result-bf16/[bv]*", "generate-*")
    assert "peer: max-autotune True 4" in printed
    assert len(set(re.findall(r"peer: None False 1 (/\S+)", printed))) == 2

    rows = json.loads((tmp_path / "modules.json").read_text())
    assert [row["suite"] for row in rows] == ["autotuned", "generate", *["first_result"] * 2]
    assert all(row[backend]["compile_s"] > 0 for row in rows for backend in ("inductor", "fuser"))
    assert rows[1]["fuser"]["replays"] >= 4
    assert rows[1]["inductor"]["error"] <= rows[1]["allowed_error"]

    call(sys.executable, BENCHMARK, "--report-only", "-o", ".")
    tables = (tmp_path / "tables.md").read_text()
    assert all(words in tables for words in ("and freezing", "fuser, s", "fuser, tokens/s"))


def test_failures_name_their_stage(race, tmp_path):
    printed = race("autotuned-bf16/slow", "first_result-bf16/crash", "--timeout=10", status=1)
    assert re.search(r"timeout while compiling with fuser .* with inductor \d+ s", printed)
    assert printed.count("crashed while starting") == 2
    assert json.loads((tmp_path / "modules.json").read_text()) == []
