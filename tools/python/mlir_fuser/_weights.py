"""Keeps prepared weights for each set of parameters, for as long as they are right."""

import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook


class Entry:
    """What has been prepared from one set of parameter tensors."""

    def __init__(self) -> None:
        self.prepared: Any = None
        #: The parameters' versions, addresses and strides when it was, or None if out of date.
        self.stamp: list[tuple[int, int, tuple[int, ...]]] | None = None
        self.params: list[weakref.ref[Tensor]] = []
        self.storages: list[weakref.ref[torch.UntypedStorage]] = []
        #: On a GPU: the event after `prepare`, and the streams that are ordered after it.
        self.ready: Any = None
        self.streams: dict[int, Any] = {}

    def reads(self, storages: set[int]) -> bool:
        return any(id(storage()) in storages for storage in self.storages)


_caches: "weakref.WeakSet[WeightCache]" = weakref.WeakSet()
_lock = threading.RLock()


class WeightCache:
    def __init__(self, prepare: Callable[[Sequence[Tensor], Entry], None]) -> None:
        self._prepare = prepare
        self.can_keep: Callable[[], bool] = lambda: True
        self.entries: dict[tuple[int, ...], Entry] = {}
        with _lock:
            _caches.add(self)

    def get(self, params: Sequence[Tensor], live: bool) -> Entry:
        """Returns an entry that is up to date. If `live`, it is new and is not kept."""
        if live:
            return self._prepare_once(params)
        try:
            stamp = [(param._version, param.data_ptr(), param.stride()) for param in params]
        except RuntimeError:
            return self._prepare_unversioned(params)

        key = tuple(map(id, params))
        entry = self.entries.get(key)
        if entry is not None and entry.stamp == stamp:
            return entry
        # A parameter that is converted under `inference_mode` has a version that stands still.
        if any(map(torch.is_inference, params)):
            return self._prepare_unversioned(params)
        if not self.can_keep():
            return self._prepare_once(params)
        with _lock:
            entry = self.entries.get(key) or Entry()
            if entry.stamp != stamp:
                self._prepare(params, entry)
                self._keep(key, params, entry)
                entry.stamp = stamp
        return entry

    def _prepare_once(self, params: Sequence[Tensor]) -> Entry:
        entry = Entry()
        self._prepare(params, entry)
        return entry

    def _prepare_unversioned(self, params: Sequence[Tensor]) -> Entry:
        warnings.warn(
            "fuser: the parameters were made or converted under inference_mode, so changes to "
            "them cannot be seen and they are prepared on every call; do that outside it",
            stacklevel=1,
        )
        return self._prepare_once(params)

    def _keep(self, key: tuple[int, ...], params: Sequence[Tensor], entry: Entry) -> None:
        # An id or an address can be used again only after the entry has gone with its owner.
        def forget(_: object, entries: dict[tuple[int, ...], Entry] = self.entries) -> None:
            entries.pop(key, None)

        entry.params = [weakref.ref(param, forget) for param in params]
        entry.storages = [weakref.ref(param.untyped_storage(), forget) for param in params]
        self.entries[key] = entry


def _find_entries(tensors: Iterable[Tensor] | None) -> list[tuple[WeightCache, Entry]]:
    """The entries that read memory of any of `tensors`, or all entries."""
    with _lock:
        found = [(cache, entry) for cache in _caches for entry in list(cache.entries.values())]
    if tensors is None or not found:
        return found
    storages = {id(tensor.untyped_storage()) for tensor in tensors if torch._C._has_storage(tensor)}
    return [(cache, entry) for cache, entry in found if entry.reads(storages)]


def _tensors_of(model: torch.nn.Module | None) -> list[Tensor] | None:
    return None if model is None else [*model.parameters(), *model.buffers()]


def refresh(model: torch.nn.Module | None = None) -> None:
    """Prepares the weights of `model`, or of all models, again.

    Call it after a change that cannot be seen: an edit through `.data`, or the replay of a CUDA
    graph that writes the weights. CUDA graphs that read them see the new weights too.
    """
    for cache, entry in _find_entries(_tensors_of(model)):
        entry.stamp = None
        params = [param for reference in entry.params if (param := reference()) is not None]
        if len(params) == len(entry.params):
            cache.get(params, live=False)


def prepared_bytes(model: torch.nn.Module | None = None) -> int:
    """Returns the memory that the prepared weights of `model`, or of all models, take now."""
    return sum(entry.prepared.nbytes for _, entry in _find_entries(_tensors_of(model)))


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _outdate(optimizer: torch.optim.Optimizer) -> None:
    params = (param for group in optimizer.param_groups for param in group["params"])
    for _cache, entry in _find_entries(params):
        entry.stamp = None


def _after_optimizer_step(optimizer: torch.optim.Optimizer, *_: object) -> None:
    # Fused optimizers change parameters without changing their versions, even under Dynamo.
    # What it traces of the others does change them, and need not break its graph.
    if not torch.compiler.is_dynamo_compiling() or any(
        group.get("fused") for group in optimizer.param_groups
    ):
        _outdate(optimizer)


register_optimizer_step_post_hook(_after_optimizer_step)
