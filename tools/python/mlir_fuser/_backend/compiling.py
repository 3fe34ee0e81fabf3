"""Compiles one of Dynamo's graphs: its subgraphs with fuser, and the rest with Inductor."""

import functools
import operator
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, _inductor, fx
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.source import AttrSource
from torch._functorch._aot_autograd.descriptors import PlainAOTInput
from torch._functorch._aot_autograd.utils import make_boxed_func

from .. import _native
from .._graph.multi_head import mark_fast_paths
from .._graph.nodes import is_view, op_name
from .._graph.spelling import DECOMPOSITIONS, SUBSTITUTES
from .._graph.whole_calls import restore_calls
from .._partition.calls import Call, partition, replace_subgraphs
from .._runtime.devices import find_gpu_obstacle
from .._runtime.program import Options
from .frozen_start import compile_parts, split_frozen_start
from .lending import Lender, find_originals
from .python_numbers import note_float
from .replaying import Places, Replayer, find_replay_device, may_have_effect
from .specializing import specialize_attentions, specialize_convolutions

NEEDS_GRADIENTS = (
    "it needs gradients; call the model under torch.no_grad() or torch.inference_mode(), "
    "since .eval() alone is not enough"
)

#: Compiled graphs own their calls, and those own the prepared weights.
_calls: weakref.WeakValueDictionary[str, Call] = weakref.WeakValueDictionary()

# Inductor calls programs through this op.
_library = torch.library.Library("fuser", "DEF")
_library.define("run(str key, Tensor[] inputs, Tensor[] params, SymInt[] sizes) -> Tensor[]")


def _run(key: str, inputs: list[Tensor], params: list[Tensor], sizes: list[int]) -> list[Tensor]:
    return _calls[key].run(inputs, find_originals(params), sizes)


def _run_fake(key: str, inputs: list[Tensor], params: list[Tensor], sizes: Any) -> list[Tensor]:
    call = _calls[key]
    _, shapes = call.get_sizes(*sizes)
    return [
        inputs[0].new_empty(shape, dtype=dtype)
        for shape, dtype in zip(shapes, call.program.output_dtypes, strict=True)
    ]


_library.impl("run", _run, "CompositeExplicitAutograd")
torch.library.register_fake("fuser::run", _run_fake, lib=_library)


@dataclass(frozen=True)
class Settings:
    options: Options
    live: bool
    #: Inductor's options.
    patches: dict[str, Any]

    @classmethod
    def parse(cls, mode: str | None, options: Mapping[str, Any] | None) -> "Settings":
        given = dict(options or {})
        precision = given.pop("precision", None)
        weights = given.pop("weights", "cached")
        if weights not in ("cached", "live"):
            raise ValueError(f"weights must be cached or live, not {weights!r}")
        rules = given.pop("disable_rules", ())
        rules = tuple(rules.split(",") if isinstance(rules, str) else rules)
        try:
            _native.check_options(None, rules)
        except _native.Error as error:
            raise ValueError(str(error)) from None
        if unknown := given.keys() - _inductor.list_options():
            raise ValueError(
                f"unknown option {min(unknown)!r}; "
                "there are precision, weights, disable_rules and Inductor's"
            )
        patches = dict(_inductor.list_mode_options(mode or "default")) | given
        return cls(
            Options(disabled_rules=rules).with_precision(precision), weights == "live", patches
        )


def needs_gradients(module: fx.GraphModule) -> bool:
    results = module.graph.output_node().all_input_nodes
    return any(
        getattr(node.meta.get("example_value"), "requires_grad", False)
        for node in results
        if node.op != "placeholder"
    ) and _enables_gradients(module)


def _enables_gradients(module: fx.GraphModule) -> bool:
    # A view of a parameter requires gradients even where they are off.
    return torch.is_grad_enabled() or any(
        node.target is torch._C._set_grad_enabled for node in module.graph.nodes
    )


def _is_buffer(placeholder: fx.Node) -> bool:
    """Whether Dynamo found the tensor in a module's `_buffers`."""
    table = getattr(getattr(placeholder, "_dynamo_source", None), "base", None)
    return isinstance(table, AttrSource) and table.member == "_buffers"


def _find_names(module: fx.GraphModule, inputs: Sequence[Any]) -> list[str | None]:
    """Names the parameters and buffers, which look like any input after AOTAutograd."""
    names: list[str | None] = []
    for node, value in zip(module.graph.find_nodes(op="placeholder"), inputs, strict=True):
        is_owned = isinstance(value, torch.nn.Parameter) or _is_buffer(node)
        names.append(str(node.target) if is_owned and isinstance(value, Tensor) else None)
    return names


def trace(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    compiler: Callable[[fx.GraphModule, Sequence[Any], list[str | None]], Any],
) -> Any:
    """Calls `compiler` on the functional ATen form of one of Dynamo's graphs."""
    for node in module.graph.nodes:
        if node.op == "call_function" and node.target in SUBSTITUTES:
            node.target = SUBSTITUTES[node.target]
    mark_fast_paths(module.graph)
    module.recompile()
    names = _find_names(module, inputs)
    given = module.graph.find_nodes(op="placeholder")

    def compile_aten(aten_module: fx.GraphModule, aten_inputs: Sequence[Any]) -> Any:
        origins = _find_origins(aten_module)
        for placeholder, index in origins.items():
            if index is not None:
                note_float(placeholder, given[index])
        matched = [None if index is None else names[index] for index in origins.values()]
        return compiler(aten_module, aten_inputs, matched)

    return aot_autograd(
        fw_compiler=compile_aten, decompositions=DECOMPOSITIONS, keep_inference_input_mutations=True
    )(module, inputs)


def _find_origins(module: fx.GraphModule) -> dict[fx.Node, int | None]:
    """AOTAutograd may add, drop and merge inputs, but says where each came from."""
    origins = {node: node.meta.get("desc") for node in module.graph.find_nodes(op="placeholder")}
    return {node: x.idx if isinstance(x, PlainAOTInput) else None for node, x in origins.items()}


def _launches_kernels(node: fx.Node) -> bool:
    if node.op != "call_function" or node.target is operator.getitem:
        return False
    is_size = isinstance(node.meta.get("val"), int | torch.SymInt) or op_name(node) == "sym_size"
    return not is_size and (not is_view(node) or op_name(node) == "clone")


def _compile_with_inductor(module: fx.GraphModule, inputs: Any, patches: dict[str, Any]) -> Any:
    from torch._inductor.compile_fx import compile_fx

    return compile_fx(module, inputs, config_patches=patches)


@dataclass(eq=False)
class _InductorGraph:
    compiled: Callable[..., Any]
    lender: Lender
    calls: list[Call]
    _boxed_call = True

    def __call__(self, args: list[Any]) -> Any:
        return self.lender.call(self.compiled, list(args))


def _join_inductor(
    settings: Settings,
    module: fx.GraphModule,
    inputs: Sequence[Any],
    lender: Lender,
    calls: Mapping[fx.Node, Call],
) -> _InductorGraph:
    owned = [_calls.setdefault(call.key, call) for call in calls.values()]
    for node, call in calls.items():
        node.target, node.args = torch.ops.fuser.run.default, (call.key, *node.args)
    restore_calls(module.graph)
    module.recompile()
    # Inductor's own replays would not notice a write of a few weights.
    patches = settings.patches | ({"triton.cudagraphs": False} if calls else {})
    return _InductorGraph(_compile_with_inductor(module, inputs, patches), lender, owned)


def _compile_aten(
    settings: Settings, module: fx.GraphModule, inputs: Sequence[Any], names: list[str | None]
) -> Any:
    graph = module.graph
    specialize_attentions(graph, settings.options)
    found = partition(graph, names, settings.options)
    for with_pixels in (False, True):
        if specialize_convolutions(graph, found.reasons, with_pixels):
            found = partition(graph, names, settings.options)
    subgraphs = found.subgraphs
    asks_replays = settings.patches.get("triton.cudagraphs", _inductor.config.triton.cudagraphs)
    device = find_replay_device(module) if subgraphs and asks_replays else None
    places = Places(graph, names)
    calls = replace_subgraphs(graph, subgraphs, settings.live)
    has_effects = any(map(may_have_effect, graph.nodes))
    compiled: Any
    if any(_launches_kernels(node) for node in graph.nodes if node not in calls):
        tracked = {
            subgraph.params[index]
            for subgraph in subgraphs
            for index in subgraph.program.tracker.tracked
        }
        compiled = _join_inductor(settings, module, inputs, Lender(graph, names, tracked), calls)
        owners = compiled.calls
    else:
        module.recompile()
        compiled, owners = make_boxed_func(module.forward), list(calls.values())
    if device is None:
        return compiled
    params = [(call, subgraph.params) for call, subgraph in zip(owners, subgraphs, strict=True)]
    return Replayer(compiled, places, params, device, has_effects)


def _find_graph_obstacle(module: fx.GraphModule) -> str | None:
    """Why Inductor must have the whole graph."""
    values = [node.meta.get("example_value") for node in module.graph.nodes]
    for device in {value.device for value in values if isinstance(value, Tensor)}:
        if obstacle := find_gpu_obstacle(device):
            return obstacle
    return NEEDS_GRADIENTS if needs_gradients(module) else None


@functools.cache
def _warn_of_obstacle(obstacle: str) -> None:
    warnings.warn(f"fuser: a graph is left to Inductor because {obstacle}", stacklevel=1)


def backend(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Any:
    settings = Settings.parse(mode, options)
    with_fuser = functools.partial(trace, compiler=functools.partial(_compile_aten, settings))
    obstacle = _find_graph_obstacle(module)
    if not obstacle:
        return with_fuser(module, inputs)

    def with_inductor(graph: fx.GraphModule, examples: Sequence[Any]) -> Any:
        return _compile_with_inductor(graph, examples, settings.patches)

    if obstacle == NEEDS_GRADIENTS and (split := split_frozen_start(module)):
        return compile_parts(split, inputs, with_fuser, with_inductor)
    _warn_of_obstacle(obstacle)
    return with_inductor(module, inputs)
