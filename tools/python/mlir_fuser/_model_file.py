"""From a module to a model file, and back."""

import json
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, fx
from torch.autograd import forward_ad

from . import _native
from ._builder import DTYPE_NAMES, DTYPES, Builder, Unsupported, Value
from ._capture import (
    BATCH,
    TOKENS,
    Capture,
    capture,
    capture_with_tokens,
    name_dimensions,
    rehearse,
)
from ._explain import as_tuple
from ._graph import is_tensor, op_name, value_of
from ._layout import shape_of
from ._output import overwrites, replacing
from ._partition import find_obstacle, find_symbols
from ._program import Options, Source, default_precision, get_program, resolve_sizes
from ._record import record
from ._spelling import respell
from ._translation import Refusal, Translation, blaming

#: In the metadata of the weights that `export` writes, the key of the model file's name.
_MARKER = "fuser.model"


def _translate(traced: Capture) -> tuple[Builder, dict[str, int]]:
    graph = traced.module.graph
    respell(graph)
    symbols = find_symbols(graph)
    placeholders = list(graph.find_nodes(op="placeholder"))
    state = dict(zip(placeholders, traced.state, strict=False))
    inputs = dict(zip(placeholders[len(state) :], traced.inputs, strict=True))

    def is_inside(node: fx.Node) -> bool:
        if reason := find_obstacle(node, symbols):
            raise Refusal(node, Unsupported(reason))
        return True

    _, given = name_dimensions(list(traced.inputs.values()))
    names = {size: name.name for size, name in traced.sizes.items()}
    builder = Builder(None, lambda size: given[traced.sizes[size]], names)
    translation = Translation(builder, is_inside, ())
    params: dict[int, Value] = {}
    for node, name in (inputs | state).items():
        tensor = value_of(node)
        if tensor.dtype in DTYPE_NAMES and node in inputs:
            value = translation.values[node] = builder.add_input(
                name, tensor.dtype, shape_of(tensor)
            )
            with blaming(node):
                builder.fetch_in_shape(value)
        elif tensor.dtype in DTYPE_NAMES and node.users:
            # Tied parameters are one, under the first name that is used.
            key = id(traced.state[name])
            if key not in params:
                with blaming(node):
                    params[key] = builder.add_param(name, tensor.dtype, shape_of(tensor))
            translation.values[node] = params[key]
    for node in graph.nodes:
        if op_name(node) == "copy_":
            raise Refusal(node, Unsupported("it changes an input or a buffer; call .eval() first"))

    results: Any = graph.output_node().args[0]
    for index, node in enumerate(results):
        if not isinstance(node, fx.Node) or not is_tensor(node):
            raise ValueError("every result of the model must be a tensor")
        value = translation.value(node)
        with blaming(node):
            name = "output" if len(results) == 1 else f"output{index}"
            builder.add_output(builder.fetch(value, value.shape), name)
    return builder, {name.name: given[name] for name in given if name in traced.sizes.values()}


def _format(document: dict[str, Any]) -> str:
    """JSON with one line for each section and each op."""
    ops = ",\n".join(f"    {json.dumps(op)}" for op in document["ops"])
    sections = {key: json.dumps(value) for key, value in document.items()} | {
        "ops": f"[\n{ops}\n  ]"
    }
    return "{\n" + ",\n".join(f'  "{key}": {text}' for key, text in sections.items()) + "\n}\n"


def _was_exported_for(weights: Path, model: Path) -> bool:
    if not weights.is_file():
        return False
    try:
        with safe_open(weights, "pt") as file:
            name = (file.metadata() or {}).get(_MARKER)
    except SafetensorError:
        return False
    if name is None:
        return False
    # The two may have been renamed together. But model.v1 and model.v2 must not share weights.
    owner = model.with_suffix(Path(name).suffix)
    return owner == model or not owner.exists()


def export(
    model: torch.nn.Module, args: Any, path: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Writes `model`, as traced on `args`, to a model file, and its parameters beside it.

    The parameters go to the same path with the suffix .safetensors. A file that is there must be
    from an earlier export, unless `overwrite` is set. The inputs' first two dimensions are the
    sizes "batch" and "tokens", where they can vary. The model format must have every op.
    """
    path = Path(path)
    beside = path.with_suffix(".safetensors")
    if overwrites(beside, path):
        raise ValueError(f"the weights go to {beside}, so the model needs a file of its own")
    if beside.exists() and not overwrite and not _was_exported_for(beside, path):
        raise FileExistsError(
            f"the weights would replace {beside}, which no export to {path.name} wrote; "
            "choose another name, or pass overwrite=True"
        )

    model, args = getattr(model, "_orig_mod", model), as_tuple(args)
    traced = capture(model, args, with_hooks=True, opened=[BATCH])
    limits = rehearse(model, args, traced, with_hooks=True)
    if must_fix := bool(limits.guards or limits.differing):
        traced = capture(model, args, with_hooks=True, opened=[])
    try:
        builder, sizes = _translate(traced)
    except Refusal as refusal:
        name = op_name(refusal.node) or refusal.node.name
        raise ValueError(f"a model file cannot hold `{name}`: {refusal}") from None
    if not must_fix and (wider := capture_with_tokens(model, args, traced, with_hooks=True)):
        with suppress(Refusal):
            if not (wider[1].guards or wider[1].differing):
                builder, sizes = _translate(wider[0])
    text = _format({"sizes": sizes} | record(builder))
    get_program(
        Source(text.encode(), str(path)), torch.device("cpu")
    )  # Refuses what it cannot compile.
    weights = {
        param.name: traced.state[param.name].detach().to("cpu", copy=True).contiguous()
        for param in builder.params
    }
    with replacing(path) as model_path, replacing(beside) as weights_path:
        model_path.write_text(text)
        save_file(weights, weights_path, {_MARKER: path.name})
    if must_fix:
        warnings.warn(
            "fuser: the inputs' first size is fixed, because the model treats some of its values "
            "differently, as a branch on it or squeeze() without a dimension does",
            stacklevel=2,
        )


class _ForwardOnly(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, run: Callable[[], list[Tensor]], *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(run())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> None:
        raise RuntimeError("a model that fuser has loaded has no backward")


class LoadedModel(torch.nn.Module):
    """A model file as a module, whose `state_dict` has the file's parameters."""

    def __init__(self, source: Source, weights: Path | None) -> None:
        super().__init__()
        self._source = source
        model = get_program(source, torch.device("cpu")).model
        self._inputs = [(x.name, DTYPES[x.dtype], x.layout) for x in model.inputs]
        self._params = [(x.name, DTYPES[x.dtype], x.layout) for x in model.params]
        self._outputs = [x.layout for x in model.outputs]
        self._size_count = model.size_count
        self._paths = [param.name.split(".") for param in model.params]
        for param in model.params:
            value = torch.empty(resolve_sizes(param.layout, ()), dtype=DTYPES[param.dtype])
            if weights is None:
                value.uniform_(*param.range)
            else:
                value.copy_(_read_weight(weights, param))
            # Unlike `register_parameter`, this takes any name.
            *path, leaf = param.name.split(".")
            owner: Any = self
            for part in path:
                owner = owner._modules.setdefault(part, torch.nn.Module())
            owner._parameters[leaf] = torch.nn.Parameter(value)

    def _get_param(self, path: list[str]) -> Any:
        owner: Any = self
        for part in path[:-1]:
            owner = owner._modules[part]
        return owner._parameters[path[-1]]

    def _find_sizes(self, inputs: Sequence[Tensor]) -> list[int]:
        """Takes each open size from the first dimension that is a multiple of it."""
        found: dict[int, int] = {}
        for (_, _, layout), tensor in zip(self._inputs, inputs, strict=True):
            for size, actual in zip(layout, tensor.shape, strict=False):
                if not isinstance(size, int) and len(size) == 2:
                    found.setdefault(size[1], actual // size[0])
        return [found.get(index, 0) for index in range(self._size_count)]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        if len(inputs) != len(self._inputs):
            raise TypeError(f"the model takes {len(self._inputs)} inputs, not {len(inputs)}")
        params = [self._get_param(path) for path in self._paths]
        sizes, device = self._find_sizes(inputs), inputs[0].device
        if device.type not in ("cpu", "cuda"):
            raise ValueError(f"the inputs must be on the CPU or a CUDA device, not on {device}")
        tensors = [*inputs, *params]
        for (name, dtype, layout), tensor in zip(self._inputs + self._params, tensors, strict=True):
            wanted = dtype, resolve_sizes(layout, sizes), device
            if (found := (tensor.dtype, tuple(tensor.shape), tensor.device)) != wanted:
                raise ValueError(
                    f"{name!r} is {_describe(*found)}, but must be {_describe(*wanted)}"
                )

        def run() -> list[Tensor]:
            shapes = [resolve_sizes(layout, sizes) for layout in self._outputs]
            program = get_program(self._source, device)
            return program.run(self, inputs, params, sizes, shapes, live=False)

        # Forward-mode differentiation goes on under `no_grad`.
        differentiates = torch.is_grad_enabled() or forward_ad._current_level >= 0
        outputs = _ForwardOnly.apply(run, *tensors) if differentiates else run()
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _describe(dtype: torch.dtype, shape: Sequence[int], device: torch.device) -> str:
    return f"{dtype} {list(shape)} on {device}"


def _read_weight(path: Path, param: _native.ArgumentSpec) -> Tensor:
    if not path.exists():
        raise FileNotFoundError(
            f"the model has parameters, but there is no {path}; "
            "name their file with weights=, or pass random_weights=True"
        )
    with safe_open(path, "pt") as file:
        if param.name not in file.keys():  # noqa: SIM118 (it is no dictionary)
            raise ValueError(f"{path} has no tensor {param.name!r}")
        tensor: Tensor = file.get_tensor(param.name)
    if (tensor.dtype, list(tensor.shape)) != (DTYPES[param.dtype], param.layout):
        raise ValueError(
            f"{path}: {param.name!r} is {tensor.dtype} {list(tensor.shape)}, "
            f"but the model has {DTYPES[param.dtype]} {param.layout}"
        )
    return tensor


def load(
    path: str | os.PathLike[str],
    weights: str | os.PathLike[str] | None = None,
    *,
    sizes: Mapping[str, int] | None = None,
    dynamic: str | Sequence[str] | None = None,
    precision: str | None = None,
    random_weights: bool = False,
) -> torch.nn.Module:
    """Returns a module that runs a JSON model file.

    Its parameters come from `weights`, or else from the safetensors file beside the model.
    With `random_weights` they are drawn from their ranges, and no file is read.
    `dynamic` names the size or sizes that stay open: by default "batch" and "tokens", if they can.
    """
    path = Path(path)
    if random_weights and weights is not None:
        raise ValueError("give either weights or random_weights=True")
    file = None if random_weights else Path(weights or path.with_suffix(".safetensors"))
    options = Options(precision or default_precision())

    def build(*dynamic: str) -> LoadedModel:
        source = Source(
            path.read_bytes(), str(path), tuple((sizes or {}).items()), dynamic, options
        )
        return LoadedModel(source, file)

    if dynamic is None:
        for names in ([BATCH, TOKENS], [BATCH], [TOKENS]):
            with suppress(_native.Error):
                return build(*map(str, names))
    return build(*filter(None, [dynamic] if isinstance(dynamic, str) else dynamic or ()))
