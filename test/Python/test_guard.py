"""The guard kernel prepares when it must and only then, with each kind of stage."""

import json
import sys
from pathlib import Path

import pytest
import reference
from mlir_fuser import _native


def linear(weight, **keys):
    return {"op": "linear", "weight": weight, **keys}


def make_model(features, params, *ops):
    return {"inputs": {"x": [9, features]}, "params": params, "ops": ops}


PLAIN = make_model(96, {"w": [160, 96], "b": [160]}, linear("w", bias="b"))
COLLAPSED = make_model(
    72,
    {"w": [5000, 72], "b": [5000]},
    linear("w", bias="b"),
    {"op": "mean", "dim": 1, "keepdim": True},
)
STACKED = make_model(
    40,
    {"u": [300, 40], "b": [300], "v": [200, 300], "w": [24, 200]},
    *(linear("u", bias="b"), linear("v"), linear("w")),
)
#: TMA cannot address its rows.
TRANSPOSED = make_model(72, {"w": [72, 134]}, {"op": "matmul", "other": "w"})
#: More than a kernel can take as arguments.
MANY = make_model(
    8,
    {f"w{index}": [8, 8] for index in range(520)},
    {"op": "add", "input": "w0", "other": "w1"},
    *({"op": "add", "other": f"w{index}", "name": f"sum{index}"} for index in range(2, 520)),
    linear("sum519", input="x"),
)

#: A model, its precision and GPU, and how many of its parameters are not read in place.
CASES = {
    "split": (PLAIN, "fp32", "sm_90", 1),
    "long rows": (make_model(4102, {"w": [8, 4102]}, linear("w")), "tf32", "sm_90", 1),
    "collapsed": (COLLAPSED, "fp32", "sm_90", 2),
    "stacked": (STACKED, "fp32", "sm_80", 4),
    "transposed": (reference.with_dtype(TRANSPOSED, "f16"), "fp32", "sm_90", 1),
    "many": (MANY, "ieee", "sm_90", 520),
}


@pytest.mark.parametrize(("model", "precision", "arch", "tracked"), CASES.values(), ids=CASES)
def test_guard(model, precision, arch, tracked, request, call, tmp_path, build, monkeypatch):
    if request.config.getoption("--device") != "cuda":
        request.getfixturevalue("emulator")
    monkeypatch.setenv("PYTHONPATH", str(build / "python/mlir_fuser"))
    (tmp_path / "model.json").write_text(json.dumps(model))
    script = Path(__file__).with_name("guarded.py")
    assert f"followed {tracked} of" in call(sys.executable, script, "model.json", precision, arch)


@pytest.mark.without_gpu
@pytest.mark.parametrize("case", sorted(CASES.keys() - {"many"}))
def test_nvrtc_compiles_the_guard(case, tmp_path):
    model, precision, arch, _ = CASES[case]
    text, precision = json.dumps(model).encode(), _native.Precision[precision]
    _native.compile(text, "", {}, [], precision, arch, None, [], str(tmp_path)).compile_kernels()
    assert len(list(tmp_path.glob("guard_*.cu"))) == 1
