"""Replays a compiled graph as a CUDA graph, and still follows its weights."""

import threading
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


def _is_dense(tensor: Tensor) -> bool:
    return torch._prims_common.is_non_overlapping_and_dense_or_false(tensor)


class Places:
    """Sorts a graph's arguments.

    Weights, and inputs that the graph writes or that are marked static, are `fixed`: a recording
    reads them where they are. Other tensors are `copied` in.
    """

    def __init__(self, graph: fx.Graph, names: Sequence[str | None]) -> None:
        self.of = {node: index for index, node in enumerate(graph.find_nodes(op="placeholder"))}
        written = {root_of(operands_of(x)[0]) for x in graph.nodes if op_name(x) == "copy_"}
        self.writes = bool(written)
        self.numbers: list[int] = []
        self.fixed: list[int] = []
        self.copied: list[int] = []
        for node, index in self.of.items():
            of_tensor = self.fixed if names[index] or node in written else self.copied
            (of_tensor if is_tensor(node) else self.numbers).append(index)

    def fix_marked(self, args: Sequence[Any]) -> None:
        marked = [i for i in self.copied if hasattr(args[i], "_dynamo_static_input_type")]
        self.fixed += marked
        self.copied = [index for index in self.copied if index not in marked]


class _Recording:
    """A CUDA graph, with the inputs that it reads and the results that it writes."""

    def __init__(self, run: Boxed, args: list[Any], copied: Sequence[int]) -> None:
        with torch.inference_mode(False):
            self.inputs = [torch.empty_like(args[index]) for index in copied]
        own = dict(zip(copied, self.inputs, strict=True))
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, capture_error_mode="thread_local"):
            self.results = run([own.get(index, arg) for index, arg in enumerate(args)])
        #: What each call of a program had prepared, and how it last saw its weights.
        self.prepared: list[PreparedSet | None] = []
        self.descriptions: list[Any] = []
        #: Weak references. The recording is dropped with the first of their storages to go.
        self.storages: list[Any] = []

    def copy_results(self) -> list[Any]:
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
    ) -> None:
        self._run, self._places, self._device = run, places, device
        self._params = [(call, [places.of[node] for node in nodes]) for call, nodes in params]
        self._recordings: OrderedDict[Any, _Recording] = OrderedDict()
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
                self._recordings.move_to_end(key)
                if self._replay(recording, args):
                    return recording.copy_results()
                self._recordings.pop(key, None)
            elif self._sightings.get(key):
                recording = self._record(key, args)
                self._replay(recording, args)
                return recording.copy_results()
            return self._run_once(key, args)

    def _identify(self, args: list[Any], stream: int) -> Any:
        fixed = [args[index] for index in self._places.fixed]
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
        recordings = self._recordings
        recording.storages = [
            weakref.ref(args[index].untyped_storage(), lambda _: recordings.pop(key, None))
            for index in self._places.fixed
        ]
        recordings[key] = recording
        if len(recordings) > _KEPT_RECORDINGS:
            # Or more kinds of call than are kept would be recorded in turn without end.
            self._sightings[recordings.popitem(last=False)[0]] = False
        return recording

    def _replay(self, recording: _Recording, args: list[Any]) -> bool:
        """Returns False if the weights are no longer those that were recorded."""
        if self._places.copied:
            torch._foreach_copy_(recording.inputs, [args[index] for index in self._places.copied])
        # Weights seldom change. So a graph that can run twice starts before they are looked at.
        has_started = not self._places.writes and bool(recording.descriptions)
        if has_started:
            recording.graph.replay()
        if self._follow_weights(args) != recording.prepared:
            return False
        seen = [kept.description for kept in recording.prepared if kept]
        if not has_started or any(
            now is None or now is not before
            for now, before in zip(seen, recording.descriptions, strict=True)
        ):
            recording.graph.replay()
        recording.descriptions = seen
        return True
