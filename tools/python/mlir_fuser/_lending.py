"""Lets Inductor's code read weights without that counting as a write.

It asks each tensor for `data_ptr()`, which clears the flag by which the tracker sees writes. So
it gets a stand-in: the same memory under a storage of its own.
"""

import contextvars
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from ._graph import is_tensor, operands_of, root_of, value_of
from ._tracker import StorageWatch, address_of

#: The weights of the graph that is running, by the ids of their stand-ins.
_originals: contextvars.ContextVar[dict[int, Tensor]] = contextvars.ContextVar("originals")


def find_originals(tensors: Sequence[Tensor]) -> list[Tensor]:
    originals = _originals.get({})
    return [originals.get(id(tensor), tensor) for tensor in tensors]


def _stand_in_for(tensor: Tensor) -> Tensor:
    offset = int(tensor.storage_offset())
    storage = torch._C._construct_storage_from_data_pointer(
        address_of(tensor) - offset * tensor.element_size(),
        tensor.device,
        tensor.untyped_storage().nbytes(),
    )
    return tensor.new_empty(0).set_(storage, offset, tensor.shape, tensor.stride())


def _find_changed(graph: fx.Graph) -> set[fx.Node]:
    return {
        root_of(operand)
        for node in graph.nodes
        if isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable
        for operand in operands_of(node)
    }


def _is_plain(tensor: Tensor) -> bool:
    return tensor.layout == torch.strided and not tensor.is_neg() and tensor.is_floating_point()


class Lender:
    """Calls a compiled graph with stand-ins for the weights that are watched, or will be."""

    def __init__(
        self, graph: fx.Graph, names: Sequence[str | None], tracked: Collection[fx.Node]
    ) -> None:
        placeholders, changed = graph.find_nodes(op="placeholder"), _find_changed(graph)
        self._weights = [
            (index, node in tracked)
            for index, (node, name) in enumerate(zip(placeholders, names, strict=True))
            if name and node not in changed and is_tensor(node) and _is_plain(value_of(node))
        ]
        # One graph may serve each layer of a model. A stand-in owns no memory.
        self._slots = functools.lru_cache(256 * len(self._weights))(lambda *_: list[Tensor]())

    def call(self, compiled: Callable[..., Any], args: list[Any]) -> Any:
        originals = {}
        for index, is_tracked in self._weights:
            weight = args[index]
            if is_tracked or StorageWatch.find(weight):
                slot = self._slots(index, address_of(weight), weight.shape, weight.stride())
                if not slot:
                    slot.append(_stand_in_for(weight))
                args[index], originals[id(slot[0])] = slot[0], weight
        token = _originals.set(originals)
        try:
            return compiled(*args)
        finally:
            _originals.reset(token)
