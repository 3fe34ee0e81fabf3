"""Replays a compiled graph as a CUDA graph, and still follows its weights."""

import operator
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from .._graph.nodes import is_tensor, op_name, operands_of, root_of, value_of
from .._partition.calls import Call
from .._runtime.program import read_cudnn_flag
from .._runtime.tracker import PreparedSet, is_capturing, storage_address

Boxed = Callable[[list[Any]], Any]

#: Each recording holds the memory of a whole call.
_KEPT_RECORDINGS = 8
_KEPT_SIGHTINGS = 64


def find_replay_device(module: fx.GraphModule) -> torch.device | None:
    """The one GPU that the graph runs on, if a CUDA graph can hold all that it does."""
    from torch._inductor.utils import get_first_incompatible_cudagraph_node

    device, *others = {value_of(node).device for node in module.graph.nodes if is_tensor(node)}
    is_fit = device.type == "cuda" and not others
    return device if is_fit and not get_first_incompatible_cudagraph_node(module) else None


def may_have_effect(node: fx.Node) -> bool:
    """Whether running it again might show, as with a write, a random draw or a collective."""
    target = node.target
    if not isinstance(target, torch._ops.OpOverload):
        return isinstance(target, torch._ops.HigherOrderOperator)
    return op_name(node) in ("", "copy_") or torch.Tag.nondeterministic_seeded in target.tags


def _is_dense(tensor: Tensor) -> bool:
    return torch._prims_common.is_non_overlapping_and_dense_or_false(tensor)


def _pick(indices: Sequence[int]) -> Callable[[list[Any]], Sequence[Any]]:
    """For hundreds of weights, `itemgetter` is several times as fast as a loop."""
    if len(indices) > 1:
        return operator.itemgetter(*indices)
    return lambda args: [args[index] for index in indices]


class Places:
    """Sorts a graph's arguments.

    Weights, and inputs that the graph writes or that are marked static, are `fixed`: a recording
    reads them where they are. Other tensors are `copied` in.
    """

    def __init__(self, graph: fx.Graph, names: Sequence[str | None]) -> None:
        self.of = {node: index for index, node in enumerate(graph.find_nodes(op="placeholder"))}
        written = {root_of(operands_of(x)[0]) for x in graph.nodes if op_name(x) == "copy_"}
        self.names = names
        self.numbers: list[int] = []
        self.fixed: list[int] = []
        self.copied: list[int] = []
        for node, index in self.of.items():
            of_tensor = self.fixed if names[index] or node in written else self.copied
            (of_tensor if is_tensor(node) else self.numbers).append(index)
        self.pick_fixed = _pick(self.fixed)

    def fix_marked(self, args: Sequence[Any]) -> None:
        marked = [i for i in self.copied if hasattr(args[i], "_dynamo_static_input_type")]
        self.fixed += marked
        self.copied = [index for index in self.copied if index not in marked]
        self.pick_fixed = _pick(self.fixed)


class _Sources:
    """The weights that a set was prepared from, as they were when it was brought up to date.

    This asks less than the tracker does. A recording's key has their addresses and offsets, and
    Dynamo guards the rest of each view.
    """

    def __init__(self, kept: PreparedSet, indices: Sequence[int], args: list[Any]) -> None:
        self._kept, self._description, self._pick = kept, kept.description, _pick(indices)
        # A storage that is resized can leave its address to another.
        self._storages = list(map(id, map(Tensor.untyped_storage, self._pick(args))))

    def are_unchanged(self, args: list[Any]) -> bool:
        sources = self._pick(args)
        return (
            self._kept.description is self._description
            and list(map(id, map(Tensor.untyped_storage, sources))) == self._storages
            and self._kept.is_unchanged(sources)
        )


class _Recording:
    """A CUDA graph, with the inputs that it reads and the results that it writes."""

    def __init__(self, run: Boxed, args: list[Any], copied: Sequence[int]) -> None:
        with torch.inference_mode(False):
            self.inputs = [torch.empty_like(args[index]) for index in copied]
        own = dict(zip(copied, self.inputs, strict=True))
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, capture_error_mode="thread_local"):
            self.results = run([own.get(index, arg) for index, arg in enumerate(args)])
        #: What each call of a program had prepared.
        self.prepared: list[PreparedSet | None] = []
        #: What those were made from. None if the next write might not show.
        self.sources: list[_Sources] | None = None
        #: Weak references. The recording is dropped with the first weight to go. It outlives
        #: other tensors, as their successors often get their addresses.
        self.storages: list[Any] = []
        self.last_use = time.monotonic()

    def replay(self) -> list[Any]:
        self.graph.replay()
        self.last_use = time.monotonic()
        return [x.clone() if isinstance(x, Tensor) else x for x in self.results]


def _are_separate(results: Sequence[Any], args: Sequence[Any]) -> bool:
    """Whether copies can stand for `results`: none is a view of another, or of an argument."""
    tensors = [x for x in results if isinstance(x, Tensor)]
    storages = {storage_address(x) for x in tensors}
    return (
        len(storages) == len(tensors)
        and storages.isdisjoint(storage_address(x) for x in args if isinstance(x, Tensor))
        and all(x.storage_offset() == 0 and _is_dense(x) for x in tensors)
    )


class Replayer:
    """Records a call when it comes a second time with the same sizes and the same weights."""

    _boxed_call = True

    def __init__(
        self,
        run: Boxed,
        places: Places,
        params: Sequence[tuple[Call, Sequence[fx.Node]]],
        device: torch.device,
        has_effects: bool,
    ) -> None:
        self._run, self._places, self._device = run, places, device
        self._has_effects = has_effects
        self._params = [(call, [places.of[node] for node in nodes]) for call, nodes in params]
        self._recordings: dict[Any, _Recording] = {}
        #: For each call that has come once, whether it can be recorded.
        self._sightings: OrderedDict[Any, bool] = OrderedDict()
        self._lock = threading.RLock()

    def __call__(self, args: list[Any]) -> Any:
        stream = torch._C._cuda_getCurrentRawStream(self._device.index)
        if is_capturing(stream):
            return self._run(args)
        with self._lock:
            if not self._sightings:
                self._places.fix_marked(args)
            key = self._identify(args, stream)
            if recording := self._recordings.get(key):
                if (results := self._replay(recording, args)) is not None:
                    return results
                self._recordings.pop(key, None)
            elif self._sightings.get(key):
                recording = self._record(key, args)
                if (results := self._replay(recording, args)) is not None:
                    return results
            return self._run_once(key, args)

    def _identify(self, args: list[Any], stream: int) -> Any:
        """A recording with this key reads no memory but that of `args`, so it is safe to start."""
        fixed = self._places.pick_fixed(args)
        return (
            stream,
            read_cudnn_flag(),
            *[args[index] for index in self._places.numbers],
            *[(args[index].shape, args[index].stride()) for index in self._places.copied],
            *map(storage_address, fixed),
            *map(Tensor.storage_offset, fixed),
        )

    def _run_once(self, key: Any, args: list[Any]) -> Any:
        results = self._run(list(args))
        if key not in self._sightings:
            self._sightings[key] = _are_separate(results, args) and all(
                _is_dense(args[index]) for index in self._places.copied
            )
        if len(self._sightings) > _KEPT_SIGHTINGS:
            self._sightings.popitem(last=False)
        return results

    def _follow_weights(self, args: list[Any]) -> list[PreparedSet | None]:
        return [call.follow([args[i] for i in indices]) for call, indices in self._params]

    def _record(self, key: Any, args: list[Any]) -> _Recording:
        prepared = self._follow_weights(args)
        with torch.cuda.device(self._device):
            recording = _Recording(self._run, args, self._places.copied)
        recording.prepared = prepared
        recordings, names = self._recordings, self._places.names

        def forget(_: object) -> None:
            recordings.pop(key, None)

        recording.storages = [
            weakref.ref(args[index].untyped_storage(), forget if names[index] else None)
            for index in self._places.fixed
        ]
        recordings[key] = recording
        if len(recordings) > _KEPT_RECORDINGS:
            oldest, dropped = min(recordings.copy().items(), key=lambda item: item[1].last_use)
            recordings.pop(oldest, None)
            if all(storage() is not None for storage in dropped.storages):
                # Or more kinds of call than are kept would be recorded in turn without end.
                self._sightings[oldest] = False
        return recording

    def _find_sources(self, recording: _Recording, args: list[Any]) -> list[_Sources] | None:
        found = []
        for (call, indices), kept in zip(self._params, recording.prepared, strict=True):
            if kept is not None and kept.description is None:
                return None
            if kept is not None and (tracked := call.program.follow_cudnn_flag().tracker.tracked):
                found.append(_Sources(kept, [indices[index] for index in tracked], args))
        return found

    def _replay(self, recording: _Recording, args: list[Any]) -> list[Any] | None:
        """Returns None if the weights are no longer those that were recorded."""
        if self._places.copied:
            torch._foreach_copy_(recording.inputs, [args[index] for index in self._places.copied])
        if recording.sources is not None:
            # Weights seldom change, so a graph that can run twice runs while they are looked at.
            results = None if self._has_effects else recording.replay()
            if all(sources.are_unchanged(args) for sources in recording.sources):
                return recording.replay() if results is None else results
        if self._follow_weights(args) != recording.prepared:
            return None
        recording.sources = self._find_sources(recording, args)
        return recording.replay()
