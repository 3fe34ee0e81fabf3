"""Traces a whole module, for export, with the first dimension of its inputs left open."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx
from torch._functorch.aot_autograd import aot_function
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv, StatelessSymbolicContext
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from ._spelling import DECOMPOSITIONS, SUBSTITUTES


@dataclass(frozen=True)
class Capture:
    """A functional ATen graph whose placeholders are the module's state and then its inputs."""

    module: fx.GraphModule
    state: dict[str, Tensor]
    #: The arguments of `forward` by name. Those that are tensors are the inputs.
    arguments: dict[str, Any]
    #: How the graph's results nest in `forward`'s.
    structure: pytree.TreeSpec
    #: What the trace has assumed of the open sizes, as SymPy relations.
    guards: list[Any]

    @property
    def inputs(self) -> dict[str, Tensor]:
        return {name: x for name, x in self.arguments.items() if isinstance(x, Tensor)}


class _Substitutes(TorchFunctionMode):
    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        return SUBSTITUTES.get(func, func)(*args, **(kwargs or {}))


class _Traced(Exception):
    """Carries the graph out of AOTAutograd, which would go on to run it."""


def _collect_state(model: torch.nn.Module) -> dict[str, Tensor]:
    state: dict[str, Tensor] = {**dict(model.named_parameters()), **dict(model.named_buffers())}
    for path, module in model.named_modules():
        for name, value in vars(module).items():
            if isinstance(value, Tensor):
                state[f"{path}.{name}".lstrip(".")] = value
    return state


def _bind(model: torch.nn.Module, args: Sequence[Any]) -> tuple[dict[str, Any], Callable[..., Any]]:
    """Names the arguments, and returns what turns such a dictionary into args and kwargs."""
    signature = inspect.signature(model.forward)
    bound = signature.bind(*args)
    if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in signature.parameters.values()):
        return {f"input{i}": x for i, x in enumerate(args)}, lambda named: ((*named.values(),), {})
    bound.apply_defaults()

    def unbind(named: Any) -> tuple[Any, Any]:
        rebound = inspect.BoundArguments(signature, named)
        return rebound.args, rebound.kwargs

    return dict(bound.arguments), unbind


def capture(model: torch.nn.Module, args: Sequence[Any]) -> Capture:
    state = _collect_state(model)
    arguments, unbind = _bind(model, args)
    inputs = {name: x for name, x in arguments.items() if isinstance(x, Tensor)}
    for name, value in arguments.items():
        if name not in inputs and any(map(torch.is_tensor, pytree.tree_leaves(value))):
            raise ValueError(f"`{name}` holds tensors, but each must be an argument of its own")

    shape_env = ShapeEnv()
    mode = FakeTensorMode(shape_env=shape_env, allow_non_fake_inputs=True)

    # The first input's first size is the row count, as is any other input's that equals it.
    rows = next((x.shape[:1] for x in inputs.values()), ())

    def fake(tensor: Tensor, is_input: bool) -> Any:
        sizes = [DimDynamic.STATIC] * tensor.ndim
        if is_input and tensor.shape[:1] == rows != ():
            sizes[0] = DimDynamic.DUCK
        like = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
        return mode.from_tensor(like, symbolic_context=StatelessSymbolicContext(sizes))

    structures = []

    def flat_forward(*tensors: Tensor) -> list[Any]:
        given = dict(zip(inputs, tensors[len(state) :], strict=True))
        with _Substitutes():
            results = torch.func.functional_call(
                model, dict(zip(state, tensors, strict=False)), *unbind(arguments | given)
            )
        leaves, structure = pytree.tree_flatten(results)
        structures.append(structure)
        return leaves

    def stop(gm: fx.GraphModule, example_inputs: object) -> None:
        raise _Traced(gm)

    tensors = [fake(x, False) for x in state.values()] + [fake(x, True) for x in inputs.values()]
    try:
        with torch.no_grad():
            aot_function(
                flat_forward,
                stop,
                decompositions=DECOMPOSITIONS,
                keep_inference_input_mutations=True,
                dynamic=True,
            )(*tensors)
    except _Traced as traced:
        guards = [shape_env.simplify(guard.expr) for guard in shape_env.guards]
        return Capture(traced.args[0], state, arguments, structures[-1], guards)
    raise AssertionError("AOTAutograd did not call its compiler")
