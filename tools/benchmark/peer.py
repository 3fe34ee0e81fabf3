"""A model file in PyTorch: its data and its compiled form."""

import functools
from collections.abc import Callable

import torch
import torch._inductor.config
from eager import DTYPES, Tensors, evaluate
from torch.fx.experimental.proxy_tensor import make_fx
from workload import Json


def make_data(model: Json, device: str) -> Tensors:
    torch.manual_seed(0)
    return {
        name: torch.empty(spec["shape"], device=device)
        .uniform_(*spec["range"])
        .to(DTYPES[spec["dtype"]])
        for name, spec in (model["inputs"] | model["params"]).items()
    }


def compile_model(model: Json, data: Tensors) -> Callable[[], Tensors]:
    """Returns the model under the default torch.compile, with its data bound."""
    # Choices that were timed while processes shared the GPU must not be reused.
    torch._inductor.config.autotune_local_cache = False
    torch.compiler.reset()

    def run(*tensors: torch.Tensor) -> Tensors:
        return evaluate(model, dict(zip(data, tensors, strict=True)))

    graph = make_fx(run, pre_dispatch=True)(*data.values())
    return functools.partial(torch.compile(graph, fullgraph=True, dynamic=False), *data.values())
