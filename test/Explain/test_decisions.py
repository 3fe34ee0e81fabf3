"""Pins the kernels and the moved bytes of each example: a lost fusion still gives right numbers.

A failure leaves the new page in its temporary folder, to be read and copied here.
"""

import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXAMPLES = sorted((HERE.parents[1] / "examples/models").rglob("*.json"))


def with_bf16(model):
    for section in ("inputs", "params"):
        for name, spec in model[section].items():
            spec = spec if isinstance(spec, dict) else {"shape": spec}
            model[section][name] = spec | {"dtype": "bf16"}
    return model


def list_kernels(text):
    forward = text[text.index("forward, on each call") :].split("\n\n")[0]
    return [line for line in forward.splitlines() if line.startswith("  kernel ")]


@pytest.mark.parametrize("setting", ["fp32", "tf32", "bf16"])
def test_examples_keep_their_kernels(fuser, call, tmp_path, setting):
    explain = [fuser, "explain", "model.json", "--arch=sm_90"]
    explain += ["--precision=tf32"] if setting == "tf32" else []
    lines = []
    for path in EXAMPLES:
        model = json.loads(path.read_text())
        model = with_bf16(model) if setting == "bf16" else model
        (tmp_path / "model.json").write_text(json.dumps(model))
        moved = json.loads(call(*explain, "--json"))["forward"]["bytes"]
        kernels = list_kernels(call(*explain))
        assert kernels
        lines += [f"{path.stem}: {moved:,} bytes", *kernels]
    page = tmp_path / f"{setting}.txt"
    page.write_text("\n".join(lines) + "\n")
    assert lines == (HERE / "decisions" / page.name).read_text().splitlines(), page
