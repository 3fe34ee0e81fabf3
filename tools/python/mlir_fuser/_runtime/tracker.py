"""Keeps prepared weights for as long as they are right. Exported files hold a copy of this.

A program starts with a guard, which prepares unless each result's stamp fits a sample of the
parameters. That follows dense changes, however they are made. This code clears the stamps after
each write that PyTorch knows of, however small.
"""

import contextlib
import functools
import weakref
from _thread import RLock
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

STAMP_BYTES = 512
TRACKER_LOCK = RLock()

#: Where a tensor's storage starts. Unlike `data_ptr`, this does not count as a write.
storage_address: Callable[[torch.Tensor], int] = torch._C._data_address  # type: ignore[attr-defined]
#: Whether nothing has asked to write to the storage since `flag_unwritten`.
is_unwritten: Callable[[torch.Tensor], bool] = torch._C._is_cow_tensor


def address_in_place(tensor: torch.Tensor) -> int | None:
    """The kernels read contiguous memory that is aligned to 16 bytes, and no negated view."""
    address = storage_address(tensor) + int(tensor.storage_offset()) * tensor.element_size()
    return address if address % 16 == 0 and tensor.is_contiguous() and not tensor.is_neg() else None


def dense_addresses(tensors: Iterable[torch.Tensor], copies: list[torch.Tensor]) -> list[int]:
    """Where the kernels can read each tensor. `copies` keeps those that this has to make."""
    addresses = []
    for tensor in tensors:
        if (address := address_in_place(tensor)) is None:
            copies.append(tensor.clone(memory_format=torch.contiguous_format))
            address = copies[-1].data_ptr()
        addresses.append(address)
    return addresses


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
        with contextlib.ExitStack() as afterwards:
            if StorageWatch.find(tensor) and is_unwritten(tensor):
                afterwards.enter_context(TRACKER_LOCK)
                afterwards.callback(flag_unwritten, tensor)
                tensor.data_ptr()
            torch.ops.aten.record_stream.default.redispatch(keys & later_keys, tensor, stream)

    library = torch.library.Library("aten", "IMPL")
    if not torch._C._dispatch_has_kernel_for_dispatch_key("aten::record_stream", "BackendSelect"):
        library.impl("record_stream", record_stream, "BackendSelect", with_keyset=True)
    return library


def versions_of(tensors: Sequence[torch.Tensor]) -> list[int | None]:
    """Tensors that were made or converted under `inference_mode` keep none."""
    with contextlib.suppress(RuntimeError):
        return [None if tensor.is_inference() else tensor._version for tensor in tensors]
    return [versions_of([tensor])[0] for tensor in tensors] if len(tensors) > 1 else [None]


class StorageWatch:
    """Counts the writes to a storage.

    It is an attribute of the storage, since all copies of this code must share the one flag.
    """

    def __init__(self) -> None:
        self.writes = 0
        #: Whether the storage could be flagged the last time.
        self.has_flag = True

    @staticmethod
    def find(tensor: torch.Tensor) -> "StorageWatch | None":
        if not torch._C._has_storage(tensor):
            return None
        return vars(tensor.untyped_storage()).get("fuser_watch")

    @classmethod
    def update(cls, tensor: torch.Tensor) -> "StorageWatch":
        """Returns the watch of the tensor's storage, which has then counted all writes so far."""
        watch: StorageWatch = vars(tensor.untyped_storage()).setdefault("fuser_watch", cls())
        if not is_unwritten(tensor):
            # With neither a flag nor a version, any call may follow a write.
            if watch.has_flag or versions_of([tensor]) == [None]:
                watch.writes += 1
            watch.has_flag = flag_unwritten(tensor)
        return watch


class PreparedBuffer:
    """Memory that a guard fills, from the storages of `watches`. It starts with a stamp."""

    def __init__(self, size: int, device: torch.device, watches: Sequence[StorageWatch]) -> None:
        with torch.inference_mode(False):
            self.memory = torch.empty(size, dtype=torch.uint8, device=device)
            self.stamp = self.memory[:STAMP_BYTES]
        self.watches = watches
        #: The parameters' counts of writes and versions when the stamp was last cleared.
        self.history: Any = None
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

    def __init__(self, results: Sequence[PreparedBuffer], device: torch.device) -> None:
        self.buffers = [PreparedBuffer(STAMP_BYTES, device, ()), *results] if results else []
        self.state, *self.results = [buffer.memory.data_ptr() for buffer in self.buffers] or [0]
        #: The parameters' addresses, if none needs a copy.
        self.params: list[int] | None = None
        #: Those of the parameters that the results are made from.
        self.watches: list[StorageWatch] = []
        #: What `describe` gives until a parameter changes, and the streams that are ready for it.
        self.description: Any = None
        self.streams: set[int] = set()
        #: Weak references. The set is dropped with the first of their objects to go.
        self.owner: Any = None
        self.storages: list[Any] = []

    def describe(self, params: Sequence[torch.Tensor], sources: Sequence[torch.Tensor]) -> Any:
        # Versions show what flags cannot: multi-tensor ops on a GPU, and writes to shared memory.
        return (
            list(map(storage_address, params)),
            list(map(is_unwritten, sources)),
            [watch.writes for watch in self.watches],
            versions_of(sources),
        )

    def is_unchanged(self, sources: Sequence[torch.Tensor]) -> bool:
        """Whether `sources` have had no write since `description`. They must have its storages."""
        _, flags, writes, versions = self.description
        if list(map(is_unwritten, sources)) != flags or [x.writes for x in self.watches] != writes:
            return False
        # Asking each tensor whether it keeps a version costs more than the version.
        with contextlib.suppress(RuntimeError):
            if [source._version for source in sources] == versions:
                return True
        return bool(versions_of(sources) == versions)

    def clear_outdated(self, histories: Sequence[Any]) -> None:
        """Clears the stamp of each result whose parameters have had other writes than it knows."""
        outdated = []
        for buffer, history in zip(self.buffers, [(), *histories], strict=False):
            buffer.join_current_stream()
            if buffer.history != history:
                outdated.append((buffer, history))
        if not outdated:
            return
        torch._foreach_zero_([buffer.stamp for buffer, _ in outdated])
        if self.buffers[0].memory.is_cuda and not torch.cuda.is_current_stream_capturing():
            stream = torch.cuda.current_stream()
            cleared = stream.record_event()
            for buffer, _ in outdated:
                buffer.cleared, buffer.streams = cleared, {stream.cuda_stream}
        for buffer, history in outdated:
            buffer.history = history


def is_capturing(stream: int) -> bool:
    """Stream 0 is the default one, which cannot capture, or stands for the CPU."""
    return stream != 0 and torch.cuda.is_current_stream_capturing()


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
        if owner is None:
            return self.make_temporary(device)
        key = (
            id(owner),
            device,
            *map(id, map(torch.Tensor.untyped_storage, params)),
            *map(torch.Tensor.storage_offset, params),
            *map(torch.Tensor.stride, params),
            *map(torch.Tensor.is_neg, params),
        )
        sources = [params[index] for index in self.tracked]
        found = self.sets.get(key)
        if (
            found is not None
            and found.description is not None
            and found.description[0] == list(map(storage_address, params))
            and found.is_unchanged(sources)
        ):
            if is_capturing(stream):
                # The graph may outlive the owner. `torch.cuda.graph` has waited for all streams.
                found.owner = None
                return found
            if stream in found.streams:
                return found
        if is_capturing(stream):
            # What is captured does not run now, so it cannot serve later calls.
            return self.make_temporary(device)

        with TRACKER_LOCK:
            watches = [StorageWatch.update(source) for source in sources]
            found = self.sets.get(key) or self.make_shared(key, owner, params, device)
            found.watches = watches
            self.update(found, params, sources, stream)
        return found

    def update(
        self,
        kept: PreparedSet,
        params: Sequence[torch.Tensor],
        sources: Sequence[torch.Tensor],
        stream: int,
    ) -> None:
        """Brings a set up to date with its watches, on the current `stream`."""
        _, flags, writes, versions = description = kept.describe(params, sources)
        histories = {index: (writes[n], versions[n]) for n, index in enumerate(self.tracked)}
        kept.clear_outdated([[histories[i] for i in indices] for _, indices, _ in self.results])

        addresses = [address for address in map(address_in_place, params) if address is not None]
        kept.params = addresses if len(addresses) == len(params) else None
        kept.streams = {stream, *kept.streams} if description == kept.description else {stream}
        shows_next_write = all(
            flags[n] if watch.has_flag else versions[n] is not None
            for n, watch in enumerate(kept.watches)
        )
        kept.description = description if shows_next_write else None

    def make_temporary(self, device: torch.device) -> PreparedSet:
        """Returns a set for one call, which then prepares."""
        made = PreparedSet([PreparedBuffer(size, device, ()) for *_, size in self.results], device)
        made.clear_outdated([()] * len(self.results))
        return made

    def make_shared(
        self, key: Any, owner: object, params: Sequence[torch.Tensor], device: torch.device
    ) -> PreparedSet:
        buffers = []
        for formula, indices, size in self.results:
            sources = [params[index] for index in indices]
            watches = [watch for watch in map(StorageWatch.find, sources) if watch]
            views = [(x.storage_offset(), x.stride(), x.is_neg()) for x in sources]
            identity = formula, device, *watches, *views
            buffer = PREPARED_BUFFERS.get(identity) or PreparedBuffer(size, device, watches)
            buffers.append(PREPARED_BUFFERS.setdefault(identity, buffer))

        def forget(_: object) -> None:
            self.sets.pop(key, None)

        made = self.sets[key] = PreparedSet(buffers, device)
        made.owner = weakref.ref(owner, forget)
        # A weak reference to a tensor would make `swap_tensors` raise.
        made.storages = [weakref.ref(param.untyped_storage(), forget) for param in params]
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
