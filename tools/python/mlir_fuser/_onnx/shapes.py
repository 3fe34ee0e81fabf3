"""Operators that make constants, or only rearrange elements."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy
import torch

from .._graph.shapes import Size, is_static
from .._translate.builder import MixesRows, Unsupported, Value
from .._translate.handlers import repeat, require
from .._translate.joining import join_lazily
from .context import (
    Array,
    Context,
    Indivisible,
    Operand,
    converts,
    dtype_of,
    fixed,
    folds,
    is_whole,
    known,
    pack_sizes,
    settle,
    simplify,
    wrap_axes,
    wrap_axis,
)

#: The elements of a result that is worked out now.
_MAX_MADE = 64


def _is_small(shape: Sequence[Size]) -> bool:
    return is_static(tuple(shape)) and math.prod(shape) <= _MAX_MADE


def _view(context: Context, x: Operand, shape: Sequence[Size]) -> Operand:
    if isinstance(x, np.ndarray) and _is_small(x.shape):
        return x.reshape(shape)
    return context.view(x, shape)


@converts("Constant")
def _constant(
    context: Context,
    *,
    value: Array | None = None,
    value_float: Any = None,
    value_floats: Any = None,
    value_int: Any = None,
    value_ints: Any = None,
) -> Array:
    if value is not None:
        return value
    [(given, dtype)] = (
        (x, dtype)
        for dtype, forms in (
            (np.float32, (value_float, value_floats)),
            (np.int64, (value_int, value_ints)),
        )
        for x in forms
        if x is not None
    )
    return np.array(given, dtype)


@converts("ConstantOfShape")
def _constant_of_shape(context: Context, shape: Operand, *, value: Array | None = None) -> Operand:
    number = np.zeros((), np.float32) if value is None else value.reshape(())
    sizes = known(shape, "input")
    return np.full(sizes, number) if _is_small(sizes) else context.expand(number, sizes)


@converts("Shape")
def _shape(context: Context, x: Operand, *, start: int = 0, end: int | None = None) -> Array:
    return pack_sizes(x.shape[start:end])


@converts("Size")
def _size(context: Context, x: Operand) -> Array:
    return pack_sizes(math.prod(x.shape))


@converts("Range")
def _range(context: Context, start: Any, limit: Any, delta: Any, *, stash_type: int = 1) -> Operand:
    [first], [end], [step] = known(start, "start"), known(limit, "limit"), fixed(delta, "delta")
    if not any(isinstance(x, sympy.Basic) for x in (first, end)):
        count: Size = max(math.ceil((end - first) / step), 0)
        if count <= _MAX_MADE:
            return np.array([first + index * step for index in range(count)], delta.dtype)
    elif step == 1:
        count = simplify(end - first)
    else:
        raise MixesRows("its length is open, and its step is not 1")
    dtype = dtype_of(delta)
    result = context.cast(
        context.arange(count), torch.float32 if dtype.is_floating_point else dtype
    )
    if step != 1:
        result = context.combine("mul", input=result, other=step)
    if first != 0:
        result = context.combine("add", input=result, other=start)
    return context.cast(result, dtype)


@converts("Identity")
def _identity(context: Context, x: Operand) -> Operand:
    return x


@converts("Dropout")
def _dropout(
    context: Context, x: Operand, ratio: Any = 0.5, training_mode: Any = None, *, seed: int = 0
) -> list[Operand]:
    is_live = any(fixed(training_mode, "training_mode")) and fixed(ratio, "ratio") != [0]
    require(not is_live, "its dropout is live")
    return [x, context.fill(1, torch.bool, x.shape)]


@converts("Reshape")
def _reshape(context: Context, x: Operand, shape: Operand, *, allowzero: int = 0) -> Operand:
    given = known(shape, "shape")
    sizes = [x.shape[dim] if n == 0 and not allowzero else n for dim, n in enumerate(given)]
    count = math.prod(x.shape)
    if -1 in sizes:
        rest = math.prod(n for n in sizes if n != -1)
        sizes[sizes.index(-1)] = sympy.cancel(sympy.sympify(count) / rest)
    are_sizes = all(is_whole(n) and not sympy.sympify(n).is_negative for n in sizes)
    if not are_sizes or math.prod(sizes) != count:
        reason = f"the shape {list(x.shape)} does not fit {given}"
        require(not is_static((*x.shape, *given)), reason)
        raise Indivisible(
            reason, sympy.sympify(count) / math.prod(n for n in given if n not in (0, -1))
        )
    return _view(context, x, [*map(simplify, sizes)])


@converts("Flatten")
def _flatten(context: Context, x: Operand, *, axis: int = 1) -> Operand:
    return _view(context, x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@converts("Squeeze")
def _squeeze(context: Context, x: Operand, axes: Any = None) -> Operand:
    if axes is None and not is_static(x.shape):
        raise MixesRows("it has no axes, so its rank depends on an open size")
    ones = [dim for dim, size in enumerate(x.shape) if size == 1]
    dims = ones if axes is None else wrap_axes(axes, len(x.shape))
    if not {*dims} <= {*ones}:
        kind = Unsupported if is_static(x.shape) else MixesRows
        raise kind(f"the axes {dims} of {list(x.shape)} are not all of size 1")
    return _view(context, x, [size for dim, size in enumerate(x.shape) if dim not in dims])


@converts("Unsqueeze")
def _unsqueeze(context: Context, x: Operand, axes: Any) -> Operand:
    shape = list(x.shape)
    for dim in sorted(wrap_axes(axes, len(shape) + len(fixed(axes, "axes")))):
        shape.insert(dim, 1)
    return _view(context, x, shape)


@folds("Transpose")
def _fold_transpose(x: Array, *, perm: list[int] | None = None) -> Array:
    return x.transpose(perm)


@converts("Transpose")
def _transpose(context: Context, x: Operand, *, perm: list[int] | None = None) -> Value:
    dims = list(range(len(x.shape)))
    require(perm is None or sorted(perm) == dims, f"{perm} is no order of {len(dims)} axes")
    perm = dims[::-1] if perm is None else perm
    if perm[:1] != [0]:
        return context.permute(x, perm)
    # Exporters merge the batch and the heads around it, which may lie apart in memory.
    batch = context.builder.split_batch(context.value(x))
    order = [*range(len(batch)), *(dim + len(batch) - 1 for dim in perm[1:])]
    moved = context.permute(context.view(x, (*batch, *x.shape[1:])), order)
    return moved.view([x.shape[dim] for dim in perm])


@converts("Expand")
def _expand(context: Context, x: Operand, shape: Operand) -> Operand:
    sizes = context.agree_to_broadcast([x.shape, tuple(known(shape, "shape"))])
    if isinstance(x, np.ndarray) and _is_small(sizes):
        return np.broadcast_to(x, sizes)
    return context.expand(x, sizes)


@converts("Tile")
def _tile(context: Context, x: Operand, repeats: Operand) -> Value:
    pairs = list(zip(known(repeats, "repeats"), x.shape, strict=True))
    repeated = repeat(context.builder, context.value(x), pairs)
    return repeated.view([simplify(math.prod(pair)) for pair in pairs])


@folds("Concat")
def _fold_concat(*parts: Array, axis: int) -> Array:
    return settle(np.concatenate(parts, axis))


@converts("Concat")
def _concat(context: Context, *parts: Operand, axis: int) -> Operand:
    axis = wrap_axis(axis, len(parts[0].shape))
    # A cache of keys starts as an empty tensor.
    kept = [part for part in parts if part.shape[axis] != 0] or [parts[0]]
    for part in kept:
        for dim, sizes in enumerate(zip(kept[0].shape, part.shape, strict=True)):
            if dim != axis:
                context.agree(*sizes)
    if len(kept) == 1:
        return kept[0]
    values = [*map(context.value, kept)]
    return join_lazily(values, axis) or context.emit("cat", tensors=values, dim=axis)


@converts("DepthToSpace")
def _depth_to_space(context: Context, x: Operand, *, blocksize: int, mode: str = "DCR") -> Value:
    batch, channels, *pixels = x.shape
    if mode == "DCR":
        blocks = context.view(x, (batch, blocksize**2, channels // blocksize**2, *pixels))
        x = context.permute(blocks, [0, 2, 1, 3, 4]).view(x.shape)
    return context.emit("pixel_shuffle", input=x, upscale_factor=blocksize)


@converts("SpaceToDepth")
def _space_to_depth(context: Context, x: Operand, *, blocksize: int, mode: str = "DCR") -> Value:
    result = context.emit("pixel_unshuffle", input=x, downscale_factor=blocksize)
    if mode != "DCR":
        return result
    blocks = result.view((*x.shape[:2], blocksize**2, *result.shape[2:]))
    return context.permute(blocks, [0, 2, 1, 3, 4]).view(result.shape)
