"""What `explain --json` counts, and how much the rules save on the examples."""

import json
import subprocess
from pathlib import Path

import pytest

MODELS = Path(__file__).parents[2] / "examples/models"


@pytest.fixture
def explain(fuser):
    def run(pattern, *options):
        (path,) = MODELS.glob(f"*/{pattern}*.json")
        command = [fuser, "explain", path, "--json", *options]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    return run


@pytest.mark.parametrize("options", [[], ["--dynamic", "batch"]], ids=["static", "dynamic"])
@pytest.mark.parametrize(
    ("model", "gain"),
    [
        ("014", 1000),
        ("018", 1000),
        ("051", 1000),
        ("mean_pool_head", 100),
        ("098", 15),
        ("stacked_linears", 7),
    ],
)
def test_collapses(explain, model, gain, options):
    report = explain(model, *options)
    assert report["forward"]["flops"] * gain < report["original"]["flops"]


def test_bottleneck_stays(explain):
    report = explain("bottleneck")
    assert report["forward"]["flops"] == report["original"]["flops"]
    assert "collapse-product" in [note["rule"] for note in report["missed"]]


@pytest.mark.parametrize(
    ("model", "rule"), [("lora", "merge-added-products"), ("qkv", "merge-sibling-products")]
)
def test_merges_to_one_product(explain, model, rule):
    report = explain(model)
    assert rule in [note["rule"] for note in report["rewrites"]]
    assert "".join(report["forward"]["formulas"]).count("linear(") == 1
    assert report["forward"]["kernels"] == 2


@pytest.mark.parametrize("options", [[], ["--dynamic", "batch"]], ids=["static", "dynamic"])
def test_flops_follow_their_definition(explain, options):
    batch, width = 2048, 8192
    report = explain("051", *options)
    wide = batch * width
    # The product; sub, mean and add; logsumexp and gelu.
    assert report["original"]["flops"] == 2 * wide * width + 3 * wide + 2 * batch
    assert report["forward"]["flops"] == 2 * wide + batch + wide
    assert report["prepare"]["flops"] == width * width + 2 * width
    saved = sum(note["saved_flops"] for note in report["rewrites"])
    assert saved == report["original"]["flops"] - report["forward"]["flops"]


def test_no_rule_fires_when_all_are_off(explain):
    report = explain("051", "--disable-rule", "all")
    assert report["rewrites"] == []
    assert report["forward"]["flops"] == report["original"]["flops"]
