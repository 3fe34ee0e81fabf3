"""What is measured: a model at some sizes and precision, and the suites of them."""

import json
import math
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/models"

Json = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    suite: str
    path: Path
    # A precision of f32 products and convolutions, or "bf16" for a model of that type.
    precision: str
    sizes: dict[str, int] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return " ".join([self.path.stem, *(f"{key}={n}" for key, n in self.sizes.items())])

    def load(self) -> Json:
        """Returns the model with these sizes and type, and each tensor declared in full."""
        model: Json = json.loads(self.path.read_text())
        given_sizes = model.get("sizes", {}) | self.sizes
        sizes = model["sizes"] = {name: resolve(name, given_sizes) for name in given_sizes}
        for section in ("inputs", "params"):
            for name, given in model.setdefault(section, {}).items():
                spec = given if isinstance(given, dict) else {"shape": given}
                shape = resolve(spec["shape"], sizes)
                bound = get_default_bound(model, name, shape)
                dtype = "bf16" if self.precision == "bf16" else spec.get("dtype", "f32")
                full = {"range": [-bound, bound]} | spec | {"shape": shape, "dtype": dtype}
                model[section][name] = full
        return model

    def call_fuser(self, fuser: Path, folder: Path, *arguments: str) -> str:
        """Runs a command of fuser on the model, in `folder`, and returns what it prints."""
        (folder / "model.json").write_text(json.dumps(self.load()))
        precision = "fp32" if self.precision == "bf16" else self.precision
        command = [str(fuser), *arguments, "model.json", "--precision", precision]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"fuser {arguments[0]} failed: {done.stderr.strip()}")
        return done.stdout

    def find_work_left(self, fuser: Path) -> float:
        """The share of the model's flops that the algebra leaves."""
        with tempfile.TemporaryDirectory() as folder:
            work = json.loads(self.call_fuser(fuser, Path(folder), "explain", "--json"))
        return float(work["forward"]["flops"] / work["original"]["flops"])


def resolve(value: Any, sizes: Json) -> Any:
    """Replaces the names of sizes, and their products within a list, by their values."""

    def multiply(size: Any) -> Any:
        resolved = resolve(size, sizes)
        return math.prod(resolved) if isinstance(resolved, list) else resolved

    if isinstance(value, list):
        return [multiply(item) for item in value]
    return multiply(sizes[value]) if isinstance(value, str) and value in sizes else value


def get_default_bound(model: Json, name: str, shape: list[int]) -> float:
    """Returns the bound of generated data for a tensor that has no `range`."""
    if name in model["inputs"] or len(shape) < 2:
        return 1
    fan_in = shape[-1]
    for step in reversed(model["ops"]):
        if step["op"].startswith("conv") and step["weight"] == name:
            groups = resolve(step.get("groups") or 1, model.get("sizes", {}))
            channels = shape[0] // groups if "transpose" in step["op"] else shape[1]
            fan_in = channels * math.prod(shape[2:])
    return 1 / math.sqrt(max(fan_in, 1))


def list_workloads() -> list[Workload]:
    folders = {
        "fp32": ("core", "chains", "layers", "convolutions"),
        "tf32": ("core", "chains", "convolutions"),
        "bf16": ("core", "layers", "convolutions"),
    }
    workloads = [
        Workload(f"{folder}-{precision}", path, precision)
        for precision, names in folders.items()
        for folder in names
        for path in sorted((EXAMPLES / folder).glob("*.json"))
    ]
    shapes = [{"batch": rows} for rows in (1, 8, 32, 100, 1000, 5000)]
    shapes.append({"batch": 1001, "in": 4099, "out": 5003})
    mish = EXAMPLES / "core/029_matmul_mish_mish.json"
    workloads += [Workload("shapes-fp32", mish, "fp32", sizes) for sizes in shapes]
    workloads += [
        Workload("product", Path(__file__).resolve().with_name("linear.json"), precision, sizes)
        for precision in folders
        for sizes in (
            {"batch": 1024, "in": 8192, "out": 8192},
            {"batch": 4096, "in": 4096, "out": 4096},
        )
    ]
    return workloads
