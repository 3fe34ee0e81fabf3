"""Keeps prepared weights for as long as they are right. Exported files hold a copy of this.

A program starts with a guard, which prepares unless each result's stamp fits a sample of the
parameters. That follows dense changes, however they are made. This code clears the stamps after
each write that PyTorch knows of, however small.
"""

import contextlib
import functools
import weakref
from _thread import RLock
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

STAMP_BYTES = 512
TRACKER_LOCK = RLock()


def address_of(tensor: torch.Tensor) -> int:
    """Unlike `data_ptr`, this does not count as a write."""
    start: int = torch._C._data_address(tensor)  # type: ignore[attr-defined]
    return start + int(tensor.storage_offset()) * tensor.element_size()


def dense(tensor: torch.Tensor) -> torch.Tensor:
    """The kernels read contiguous memory that is aligned to 16 bytes, and no negated view."""
    tensor = tensor.contiguous()
    return tensor.clone() if address_of(tensor) % 16 or tensor.is_neg() else tensor


def is_unwritten(tensor: torch.Tensor) -> bool:
    """Whether nothing has asked to write to the storage since `flag_unwritten`."""
    return torch._C._is_cow_tensor(tensor)


def flag_unwritten(tensor: torch.Tensor) -> bool:
    """Makes the storage copy-on-write, unless it is shared, mapped or borrowed.

    With no other owner, a write through any alias clears the flag and copies nothing.
    """
    if tensor.is_cuda:
        keep_record_stream_working()
    with contextlib.suppress(RuntimeError):
        torch._lazy_clone(tensor.detach())
    return is_unwritten(tensor)


@functools.cache
def keep_record_stream_working() -> torch.library.Library:
    """The allocator does not know copy-on-write memory for its own, and would ignore the call."""
    later_keys = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)

    def record_stream(keys: Any, tensor: torch.Tensor, stream: torch.Stream) -> None:
        with TRACKER_LOCK:
            was_flagged = is_unwritten(tensor)
            tensor.data_ptr()
            torch.ops.aten.record_stream.default.redispatch(keys & later_keys, tensor, stream)
            if was_flagged:
                flag_unwritten(tensor)

    library = torch.library.Library("aten", "IMPL")
    if not torch._C._dispatch_has_kernel_for_dispatch_key("aten::record_stream", "BackendSelect"):
        library.impl("record_stream", record_stream, "BackendSelect", with_keyset=True)
    return library


def version_of(tensor: torch.Tensor) -> int | None:
    """Tensors that were made or converted under `inference_mode` keep none."""
    if not tensor.is_inference():
        with contextlib.suppress(RuntimeError):
            return tensor._version
    return None


class StorageWatch:
    """Counts the writes to a storage.

    It is an attribute of the storage, since all copies of this code must share the one flag.
    """

    def __init__(self) -> None:
        self.writes = 0
        self.has_flag = True
        #: By the tensor's id. They show what the flag cannot, as multi-tensor ops on a GPU.
        self.versions: dict[int, int | None] = {}

    @staticmethod
    def find(tensor: torch.Tensor) -> "StorageWatch | None":
        if not torch._C._has_storage(tensor):
            return None
        return vars(tensor.untyped_storage()).get("fuser_watch")

    @classmethod
    def update(cls, tensor: torch.Tensor) -> "StorageWatch":
        """Returns the watch of the tensor's storage, which has then counted all writes so far."""
        attributes = vars(tensor.untyped_storage())
        watch: StorageWatch = attributes.get("fuser_watch") or attributes.setdefault(
            "fuser_watch", cls()
        )
        version = version_of(tensor)
        if not watch.is_current(tensor, version):
            with TRACKER_LOCK:
                if not watch.is_current(tensor, version):
                    watch.writes += 1
                    watch.has_flag = flag_unwritten(tensor)
                    watch.versions[id(tensor)] = version
        return watch

    def is_current(self, tensor: torch.Tensor, version: int | None) -> bool:
        if self.has_flag:
            return is_unwritten(tensor) and self.versions.setdefault(id(tensor), version) == version
        return version is not None and self.versions.get(id(tensor)) == version


class PreparedBuffer:
    """Memory that a guard fills, from the storages of `watches`. It starts with a stamp."""

    def __init__(self, size: int, device: torch.device, watches: Sequence[StorageWatch]) -> None:
        with torch.inference_mode(False):
            self.memory = torch.empty(size, dtype=torch.uint8, device=device)
            self.stamp = self.memory[:STAMP_BYTES]
        self.watches = watches
        #: The watches' counts when the stamp was last cleared.
        self.writes: list[int] | None = None
        #: On a GPU: the event after that, and the streams that are ordered after it.
        self.cleared: Any = None
        self.streams: set[int] = set()

    def join_current_stream(self) -> None:
        if self.cleared is not None:
            stream = torch.cuda.current_stream(self.memory.device)
            if stream.cuda_stream not in self.streams:
                stream.wait_event(self.cleared)
                self.memory.record_stream(stream)
                self.streams.add(stream.cuda_stream)


#: By formula and parameters, for all programs.
PREPARED_BUFFERS: "weakref.WeakValueDictionary[Any, PreparedBuffer]" = weakref.WeakValueDictionary()


class PreparedSet:
    """What one program keeps for one set of parameters: the guard's state, and the results."""

    def __init__(self, buffers: Sequence[PreparedBuffer]) -> None:
        self.buffers = buffers
        self.state, *self.results = [buffer.memory.data_ptr() for buffer in buffers] or [0]
        #: The watches' counts, and the streams that can use the buffers at those counts.
        self.writes: list[int] | None = None
        self.streams: set[int] = set()
        #: The set is dropped with the object that these refer to, or with any of them.
        self.owner: Any = None
        self.storages: list[Any] = []

    def clear_outdated(self) -> None:
        outdated = []
        for buffer in self.buffers:
            buffer.join_current_stream()
            if buffer.writes != (writes := [watch.writes for watch in buffer.watches]):
                outdated.append((buffer, writes))
        if not outdated:
            return
        torch._foreach_zero_([buffer.stamp for buffer, _ in outdated])
        if self.buffers[0].memory.is_cuda and not torch.cuda.is_current_stream_capturing():
            stream = torch.cuda.current_stream()
            cleared = stream.record_event()
            for buffer, _ in outdated:
                buffer.cleared, buffer.streams = cleared, {stream.cuda_stream}
        for buffer, writes in outdated:
            buffer.writes = writes


NOTHING_PREPARED = PreparedSet([])


class WeightTracker:
    """Keeps one program's prepared results. Each has a formula, parameters and a size."""

    def __init__(self, results: Sequence[tuple[str, Sequence[int], int]]) -> None:
        self.results = results
        #: The other parameters are only read in place.
        self.tracked = sorted({index for _, indices, _ in results for index in indices})
        self.sets: dict[Any, PreparedSet] = {}

    def get(
        self, owner: object, params: Sequence[torch.Tensor], device: torch.device, stream: int
    ) -> PreparedSet:
        """Returns a set for the current `stream`. It is kept while `owner` and `params` live."""
        if not self.results:
            return NOTHING_PREPARED
        if owner is None:
            return self.make_temporary(device)
        views, writes = [], []
        for index in self.tracked:
            param = params[index]
            watch = StorageWatch.update(param)
            views.append((watch, param.storage_offset(), param.stride(), param.is_neg()))
            writes.append(watch.writes)
        key = id(owner), device, *views
        found = self.sets.get(key)
        is_current = found is not None and found.writes == writes

        if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
            # What is captured does not run now, so it cannot serve later calls.
            if found is None or not is_current:
                return self.make_temporary(device)
            # The graph may outlive the owner. `torch.cuda.graph` has waited for all streams.
            found.owner = None
            return found
        if found is not None and is_current and stream in found.streams:
            return found

        with TRACKER_LOCK:
            found = self.sets.get(key) or self.make_shared(key, owner, params)
            found.clear_outdated()
            found.streams = {stream, *found.streams} if found.writes == writes else {stream}
            found.writes = writes
        return found

    def make_temporary(self, device: torch.device) -> PreparedSet:
        """Returns a set for one call, which then prepares."""
        sizes = [STAMP_BYTES] + [size for _, _, size in self.results]
        made = PreparedSet([PreparedBuffer(size, device, ()) for size in sizes])
        made.clear_outdated()
        return made

    def make_shared(self, key: Any, owner: object, params: Sequence[torch.Tensor]) -> PreparedSet:
        device, views = key[1], {index: key[2 + n] for n, index in enumerate(self.tracked)}
        buffers = [PreparedBuffer(STAMP_BYTES, device, ())]
        for formula, indices, size in self.results:
            identity = formula, device, *(views[index] for index in indices)
            buffer = PREPARED_BUFFERS.get(identity)
            if buffer is None:
                watches = [views[index][0] for index in indices]
                buffer = PREPARED_BUFFERS[identity] = PreparedBuffer(size, device, watches)
            buffers.append(buffer)

        def forget(_: object) -> None:
            self.sets.pop(key, None)

        made = self.sets[key] = PreparedSet(buffers)
        made.owner = weakref.ref(owner, forget)
        # A weak reference to a tensor would make `swap_tensors` raise.
        made.storages = [weakref.ref(params[i].untyped_storage(), forget) for i in self.tracked]
        return made


def find_prepared(tensors: Iterable[torch.Tensor] | None) -> list[PreparedBuffer]:
    """The results that are made from memory of any of `tensors`, or all results."""
    with TRACKER_LOCK:
        buffers = list(PREPARED_BUFFERS.values())
    if tensors is None:
        return buffers
    watches = set(map(StorageWatch.find, tensors))
    return [buffer for buffer in buffers if not watches.isdisjoint(buffer.watches)]


@torch._disable_dynamo  # type: ignore[attr-defined]
def count_optimizer_writes(optimizer: torch.optim.Optimizer) -> None:
    for group in optimizer.param_groups:
        for watch in filter(None, map(StorageWatch.find, group["params"])):
            watch.writes += 1


def after_optimizer_step(optimizer: torch.optim.Optimizer, *_: object) -> None:
    # Fused optimizers change neither versions nor flags, even under Dynamo. What it traces of
    # the others does, and need not break its graph.
    if not torch.compiler.is_dynamo_compiling() or any(
        group.get("fused") for group in optimizer.param_groups
    ):
        count_optimizer_writes(optimizer)


register_optimizer_step_post_hook(after_optimizer_step)
