"""A model file in PyTorch: its data, its eager result and its compiled form."""

import functools
from collections.abc import Callable
from typing import Any

import torch
import torch._inductor.config
import torch.nn.functional as F
from torch.fx.experimental.proxy_tensor import make_fx
from workload import Json, resolve

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
TENSOR_KEYS = {"input", "other", "weight", "bias", "running_mean", "running_var"}

Tensors = dict[str, torch.Tensor]


def make_data(model: Json, device: str) -> Tensors:
    torch.manual_seed(0)
    return {
        name: torch.empty(spec["shape"], device=device)
        .uniform_(*spec["range"])
        .to(DTYPES[spec["dtype"]])
        for name, spec in (model["inputs"] | model["params"]).items()
    }


def evaluate(model: Json, data: Tensors) -> Tensors:
    values = dict(data)
    last = values[next(iter(model["inputs"]))]
    for step in model["ops"]:
        op = step["op"]
        keys: dict[str, Any] = {}
        for key in step.keys() - {"op", "name"}:
            if key in TENSOR_KEYS and isinstance(step[key], str):
                keys[key] = values[step[key]]
            elif key in TENSOR_KEYS and op in ("minimum", "maximum"):
                keys[key] = last.new_full((), step[key])
            else:
                keys[key] = resolve(step[key], model["sizes"])
        if op == "dropout":
            keys["training"] = False
        if op == "rms_norm":
            keys.setdefault("eps", torch.finfo(torch.float32).eps)
        if op == "batch_norm" and keys.get("training"):
            keys.update(running_mean=None, running_var=None)
        function = getattr(F, op, None) or getattr(torch, op)
        last = values[step.get("name")] = function(keys.pop("input", last), **keys)
    return {name: values[name] for name in model.get("outputs", [])} or {"output": last}


def compile_model(model: Json, data: Tensors) -> Callable[[], Tensors]:
    """Returns the model under the default torch.compile, with its data bound."""
    # Choices that were timed while processes shared the GPU must not be reused.
    torch._inductor.config.autotune_local_cache = False
    torch.compiler.reset()

    def run(*tensors: torch.Tensor) -> Tensors:
        return evaluate(model, dict(zip(data, tensors, strict=True)))

    graph = make_fx(run, pre_dispatch=True)(*data.values())
    return functools.partial(torch.compile(graph, fullgraph=True, dynamic=False), *data.values())
