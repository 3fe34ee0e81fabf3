"""Traces a whole module, for export, with the first dimension of its inputs left open."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any
from unittest import mock

import sympy
import torch
from torch import Tensor, fx
from torch._dispatch.python import enable_python_dispatcher
from torch._functorch.aot_autograd import aot_function
from torch._subclasses import FakeTensorMode, fake_tensor
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv, StatelessSymbolicContext
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.stateless import _reparametrize_module
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from ._attributes import restoring_attributes
from ._partition import find_symbols
from ._spelling import DECOMPOSITIONS, SUBSTITUTES
from ._transcript import Transcript


class ExportError(ValueError):
    """A module that cannot be exported, and why."""


@dataclass(frozen=True)
class Capture:
    """A functional ATen graph whose placeholders are the module's state and then its inputs."""

    module: fx.GraphModule
    #: A tensor that is tied has each of its names here, and a placeholder for each.
    state: dict[str, Tensor]
    #: The arguments of `forward` by name. Those that are tensors are the inputs.
    arguments: dict[str, Any]
    #: How the graph's results nest in `forward`'s.
    structure: pytree.TreeSpec
    #: What the trace has assumed of the open size, as SymPy relations, besides that it is over 1.
    guards: list[Any]

    @property
    def inputs(self) -> dict[str, Tensor]:
        return {name: x for name, x in self.arguments.items() if isinstance(x, Tensor)}

    @property
    def is_open(self) -> bool:
        return bool(find_symbols(self.module.graph))

    @property
    def constants(self) -> dict[fx.Node, Tensor]:
        """The tensors that the graph itself holds."""
        nodes = self.module.graph.find_nodes(op="get_attr")
        values = {node: getattr(self.module, str(node.target)) for node in nodes}
        return {node: value for node, value in values.items() if isinstance(value, Tensor)}


class _Substitutes(TorchFunctionMode):
    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        return SUBSTITUTES.get(func, func)(*args, **(kwargs or {}))


class _Traced(Exception):
    """Carries the graph out of AOTAutograd, which would go on to run it."""


def _collect_state(model: torch.nn.Module) -> dict[str, Tensor]:
    return {
        f"{path}.{name}".lstrip("."): value
        for members in (attrgetter("_parameters"), attrgetter("_buffers"), vars)
        for path, module in model.named_modules()
        for name, value in members(module).items()
        if isinstance(value, Tensor)
    }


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


class _Forward:
    """A module's `forward`, as a function of fake tensors: its state and then its inputs."""

    def __init__(self, model: torch.nn.Module, args: Sequence[Any], with_hooks: bool) -> None:
        self.state = _collect_state(model)
        self.arguments, self._unbind = _bind(model, args)
        self._model, self._function = model, model if with_hooks else model.forward
        self._inputs = {name: x for name, x in self.arguments.items() if isinstance(x, Tensor)}
        for name, value in self.arguments.items():
            if name not in self._inputs and any(map(torch.is_tensor, pytree.tree_leaves(value))):
                raise ExportError(
                    f"`{name}` holds tensors, but each must be an argument of its own"
                )

    def make_tensors(self, mode: FakeTensorMode, is_open: bool, rows: int | None = None) -> Any:
        # The first input's first size is the row count, as is any other input's that equals it.
        given = next((x.shape[:1] for x in self._inputs.values()), ())

        def fake(tensor: Tensor, is_input: bool) -> Any:
            shape, sizes = list(tensor.shape), [DimDynamic.STATIC] * tensor.ndim
            if is_input and tensor.shape[:1] == given != ():
                shape[0] = shape[0] if rows is None else rows
                sizes[0] = DimDynamic.DUCK if is_open else DimDynamic.STATIC
            like = torch.empty(shape, dtype=tensor.dtype, device="cpu")
            return mode.from_tensor(like, symbolic_context=StatelessSymbolicContext(sizes))

        state = [fake(x, False) for x in self.state.values()]
        return state + [fake(x, True) for x in self._inputs.values()]

    @contextmanager
    def holding(self, tensors: Sequence[Tensor]) -> Iterator[None]:
        """Gives the module the state among `tensors`, and afterwards all that it had."""
        with (
            restoring_attributes(self._model),
            _reparametrize_module(self._model, dict(zip(self.state, tensors, strict=False))),
            # The other forms of attention are ops of one device.
            sdpa_kernel(SDPBackend.MATH),
            _Substitutes(),
        ):
            yield

    def __call__(self, tensors: Sequence[Tensor]) -> Any:
        given = dict(zip(self._inputs, tensors[len(self.state) :], strict=True))
        args, kwargs = self._unbind(self.arguments | given)
        return self._function(*args, **kwargs)

    def transcribe(self, is_open: bool, rows: int | None = None, calls: int = 1) -> Any:
        """Returns the transcripts of `calls` calls in a row."""
        mode = _make_mode()
        tensors = self.make_tensors(mode, is_open, rows)
        transcripts: list[Transcript] = []
        # As in the trace: some ops fix an open size unless they are dispatched in Python.
        with torch.no_grad(), enable_python_dispatcher(), mode, self.holding(tensors):
            for _ in range(calls):
                with Transcript(tensors, *transcripts[-1:]) as transcript:
                    result = self(tensors)
                transcript.write(pytree.tree_leaves(result))
                transcripts.append(transcript)
        return transcripts


def _make_mode() -> Any:
    return FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True)


def _find_guards(shape_env: Any) -> list[Any]:
    """Without those that hold for all sizes from 2 up to the largest int64, which slices name."""
    at_least_two = sympy.Symbol("n", integer=True, nonnegative=True) + 2
    guards = dict.fromkeys(shape_env.simplify(guard.expr) for guard in shape_env.guards)
    return [
        guard
        for guard in guards
        if guard.xreplace(dict.fromkeys(guard.free_symbols, at_least_two)) != sympy.true
        and all(abs(number) < 2**62 for number in guard.atoms(sympy.Integer))
    ]


def capture(
    model: torch.nn.Module, args: Sequence[Any], *, with_hooks: bool, is_open: bool = True
) -> Capture:
    """`with_hooks` says whether the hooks of `model` itself are traced. Its submodules' are."""
    forward, mode = _Forward(model, args, with_hooks), _make_mode()
    structures = []

    def flat_forward(*tensors: Tensor) -> list[Any]:
        with forward.holding(tensors):
            leaves, structure = pytree.tree_flatten(forward(tensors))
        structures.append(structure)
        return leaves

    def stop(gm: fx.GraphModule, example_inputs: object) -> None:
        raise _Traced(gm)

    try:
        with torch.no_grad():
            aot_function(
                flat_forward,
                stop,
                decompositions=DECOMPOSITIONS,
                keep_inference_input_mutations=True,
                dynamic=True,
            )(*forward.make_tensors(mode, is_open))
    except _Traced as traced:
        module = traced.args[0]
    else:
        raise AssertionError("AOTAutograd did not call its compiler")
    # AOTAutograd returns such a tensor ahead of the results.
    if len(module.graph.output_node().args[0]) != structures[-1].num_leaves:
        raise ExportError("the model changes the shape of an input or a buffer in place")
    guards = _find_guards(mode.shape_env)
    return Capture(module, forward.state, forward.arguments, structures[-1], guards)


@dataclass
class Limits:
    """The row counts for which a trace stands."""

    #: SymPy relations that must hold.
    guards: list[Any] = field(default_factory=list)
    #: The counts at which the model does something else.
    differing: list[int] = field(default_factory=list)
    #: The counts at which it raises.
    failing: list[int] = field(default_factory=list)


def rehearse(
    model: torch.nn.Module, args: Sequence[Any], traced: Capture, *, with_hooks: bool
) -> Limits:
    """Runs the model on fake tensors. It raises unless the trace stands for later calls too."""
    forward = _Forward(model, args, with_hooks)
    first, second = forward.transcribe(traced.is_open, calls=2)
    if first.read() != second.read():
        raise ExportError(
            "the model's second call differs from its first; keep state in a buffer that is "
            "changed in place, and draw random numbers as tensors"
        )

    # A trace excludes 0 and 1 without a guard, and any size that PyTorch compared the count with.
    limits, excluded = Limits(), {0, 1} if traced.is_open else set()
    for guard in traced.guards:
        if isinstance(guard, sympy.Ne) and guard.lhs.is_Symbol and guard.rhs.is_Integer:
            excluded.add(int(guard.rhs))
        else:
            limits.guards.append(guard)
    for rows in sorted(excluded):
        try:
            # A fake tensor logs an op's refusal before it raises.
            with mock.patch.object(fake_tensor.log, "disabled", True):
                [fixed] = forward.transcribe(False, rows)
        except Exception:
            limits.failing.append(rows)
        else:
            if fixed.read() != first.read(rows):
                limits.differing.append(rows)
    return limits
