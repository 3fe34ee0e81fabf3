"""The handlers of lookups, `cumsum`, `argmax` and `argmin`."""

import math
from collections import Counter
from typing import Any

import torch

from .._graph.shapes import is_static
from .._runtime.dtypes import DTYPE_NAMES
from .builder import MixesRows, Tensor, Value
from .handlers import Op, handles, locate, read_dims, require

_LOOKUPS = ("index_select", "gather")
_SEARCHES = ("argmax", "argmin")
#: The ops here, whose results need not be floats.
INDEX_OPS = frozenset([*_LOOKUPS, *_SEARCHES, "embedding", "index", "roll", "cumsum"])


def _fetch(op: Op, operand: Any) -> Tensor:
    """An index may point at any row, so a lookup's tensors keep their shapes."""
    require(isinstance(operand, Value), "its operand is a number")
    if op.builder.rows is not None:
        raise MixesRows("it looks elements up")
    return op.builder.fetch(operand, operand.shape)


@handles("embedding")
def _embedding(op: Op) -> Value:
    builder, indices = op.builder, op.args["indices"]
    require(isinstance(indices, Value), "its index is a number")
    # With the place of the features, the indices have their rows where the result has them.
    indices = indices.view((*indices.shape, 1))
    source = builder.fetch_as_it_is(indices)
    weight = builder.fetch_in_shape(op.args["weight"])
    return Value(builder.emit("embedding", input=source, weight=weight), op.shape)


@handles(*_LOOKUPS)
def _look_up(op: Op) -> Value:
    source, index = (_fetch(op, op.args[key]) for key in ("self", "index"))
    return Value(op.builder.emit(op.name, input=source, dim=op.args["dim"], index=index), op.shape)


@handles("index")
def _index(op: Op) -> Value:
    given = {dim: index for dim, index in enumerate(op.args["indices"]) if index is not None}
    source, indices = _fetch(op, op.args["self"]), [_fetch(op, index) for index in given.values()]
    require(all(index.dtype != torch.bool for index in indices), "it selects by a mask")
    return Value(op.builder.emit("index", input=source, indices=indices, dims=[*given]), op.shape)


@handles("roll")
def _roll(op: Op) -> Value:
    builder, source, rank = op.builder, _fetch(op, op.args["self"]), len(op.shape)
    require(op.args["dims"], "it rolls the flattened tensor")
    shifts = Counter[int]()
    for shift, dim in zip(op.args["shifts"], op.args["dims"], strict=True):
        shifts[dim % rank] += shift
    # Indices of adjacent dimensions leave those in their place, so one lookup rolls them all.
    dims = range(min(shifts), max(shifts) + 1)
    require(is_static((*shifts.values(), *op.shape[dims.start : dims.stop])), "a size varies")
    indices = []
    for dim in dims:
        size = op.shape[dim]
        # A negative place counts from the end.
        start = -(shifts[dim] % size)
        places = Value(builder.emit("arange", start=start, end=start + size), (size,))
        indices.append(builder.fetch(places, (size, *[1] * (dims[-1] - dim))))
    return Value(builder.emit("index", input=source, indices=indices, dims=[*dims]), op.shape)


@handles("cumsum", *_SEARCHES)
def _along_line(op: Op) -> Value:
    builder, x, dim = op.builder, op.args["self"], op.args["dim"]
    require(isinstance(x, Value), "its operand is a number")
    if dim is None:
        x, dim = x.view((math.prod(x.shape),)), 0
    [dim] = read_dims(x, dim)
    span = builder.find_span(x, reduced=[dim])
    keys = {"keepdim": True} if op.name in _SEARCHES else {"dtype": DTYPE_NAMES[op.dtype]}
    source = builder.fetch_with(x, span)
    return Value(builder.emit(op.name, input=source, dim=locate(dim, span), **keys), op.shape)
