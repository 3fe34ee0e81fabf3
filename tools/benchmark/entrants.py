"""What race.py can measure: the suites of PyTorch modules."""

import importlib
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import chains
import networks
import torch
from networks import Example, Make


@dataclass(frozen=True)
class Entrant:
    suite: str
    name: str
    #: "default" is PyTorch's own: fp32 products and TF32 convolutions. "fp32" and "tf32" set both
    #: flags, and "bf16" converts the model.
    setting: str
    make: Make
    #: Of `torch.compile`, for both backends.
    mode: str | None = None

    @property
    def tunes_peer(self) -> bool:
        """Whether Inductor has max-autotune and freezing, and fuser still its defaults."""
        return self.suite == "autotuned"

    @property
    def label(self) -> str:
        return f"{self.suite}-{self.setting}/{self.name}"


def load_problem(path: Path) -> Example:
    # Dynamo finds a function's globals by the name of its module.
    sys.path.append(str(path.parent))
    problem = importlib.import_module(path.stem)
    model = problem.Model(*problem.get_init_inputs())
    inputs = tuple(problem.get_inputs())
    # As constructed, a norm's parameters and statistics do nothing, and would go unchecked.
    for module in model.modules():
        for name, tensor in module.state_dict().items() if "Norm" in type(module).__name__ else ():
            if torch.is_floating_point(tensor):
                tensor.uniform_(*(0.5, 1.5) if name in ("weight", "running_var") else (-0.2, 0.2))
    return model, inputs


def list_problems(folder: Path, convolves: bool) -> dict[str, Make]:
    """KernelBench names its files as in 7_Conv3d_ReLU.py."""
    problems = {}
    for path in folder.glob("*.py"):
        number, _, name = path.stem.lower().partition("_")
        if name.startswith("conv") == convolves:
            problems[f"{number:0>3}_{name}"] = partial(load_problem, path)
    return dict(sorted(problems.items()))


def list_entrants(level_2: Path | None) -> list[Entrant]:
    whole = networks.TRANSFORMERS | networks.CONVOLUTIONAL
    singly = {name: partial(whole[name], batch=1) for name in ("bert", "llama", "vit", "resnet50")}
    suites = [
        ("transformers", networks.TRANSFORMERS, "default fp32 tf32 bf16"),
        ("convolutional", networks.CONVOLUTIONAL, "default fp32 bf16"),
        ("batch1", singly, "default bf16"),
        ("attention", networks.ATTENTION, "default bf16"),
        ("further", networks.FURTHER, "default bf16"),
        ("chains", chains.CHAINS, "default"),
        ("autotuned", whole, "default bf16"),
        ("first_result", whole | networks.SCALED, "default bf16"),
        ("generate", {"llama_1b": networks.llama_1b}, "bf16"),
    ]
    if level_2:
        suites += [
            ("level2_products", list_problems(level_2, False), "default"),
            ("level2_convolutions", list_problems(level_2, True), "default fp32 bf16"),
        ]
    modes = dict.fromkeys(("batch1", "generate"), "reduce-overhead")
    return [
        Entrant(suite, name, setting, make, modes.get(suite))
        for suite, makers, settings in suites
        for setting in settings.split()
        for name, make in makers.items()
    ]
