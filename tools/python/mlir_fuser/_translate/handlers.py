"""Which of the compiler's operators each ATen op is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch

from .._graph.nodes import ELEMENTWISE, RESHAPES
from .._graph.shapes import Shape, Size, broadcast_shapes, is_static
from .builder import Builder, MixesRows, Tensor, Unsupported, Value
from .joining import Joined, join_lazily, slice_joined
from .rows import ROWS, Span


@dataclass(frozen=True)
class Op:
    """One use of an ATen op."""

    builder: Builder
    name: str
    #: By their names in the op's schema, with defaults. Tensors are `Value`s.
    args: dict[str, Any]
    shape: Shape
    dtype: torch.dtype


Handler = Callable[[Op], Value]
HANDLERS: dict[str, Handler] = {}


def handles(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def locate(dim: int, span: Span | None) -> int:
    return span.locate(dim) if span else dim


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Unsupported(reason)


def count_to(builder: Builder, length: Size) -> Value:
    return Value(
        builder.emit("arange", end=length if isinstance(length, int) else (length,)), (length,)
    )


def _find_batch(op: Op, x: Value) -> Span | None:
    """Where the rows are in an operand whose channels must stay its second dimension."""
    span = op.builder.find_span(x, apart=range(1, len(x.shape)))
    if span and not span.dims:
        # A dimension for the one row would move the channels.
        raise MixesRows
    return span


# Elementwise ops


def combine(builder: Builder, name: str, **keys: Any) -> Value:
    """Applies an elementwise op once for all elements that its operands repeat."""
    values = {key: builder.unexpand(x) for key, x in keys.items() if isinstance(x, Value)}
    require(values, "its operands are all numbers")
    shape = broadcast_shapes([value.shape for value in values.values()])
    tensors = builder.broadcast([*values.values()], shape)
    return Value(builder.emit(name, **keys | dict(zip(values, tensors, strict=True))), shape)


def apply(builder: Builder, name: str, shape: Shape, dtype: torch.dtype, **keys: Any) -> Value:
    values = {key: builder.unexpand(x) for key, x in keys.items() if isinstance(x, Value)}
    # An operand of rank 0 may be wider than the result, and need not fit its type.
    wide = reduce(torch.promote_types, (value.tensor.dtype for value in values.values()), dtype)
    keys |= {key: builder.cast(value, wide) for key, value in values.items()}
    keys |= {key: int(x) for key, x in keys.items() if isinstance(x, bool) and wide != torch.bool}
    return builder.expand(builder.cast(combine(builder, name, **keys), dtype), shape)


@handles(*ELEMENTWISE)
def _elementwise(op: Op) -> Value:
    args = {"input" if key == "self" else key: value for key, value in op.args.items()}
    keys = {key: args.pop(key, None) for key in ELEMENTWISE[op.name]}
    if op.name in ("add", "sub") and (alpha := args.pop("alpha")) != 1:
        other, wide = keys["other"], torch.float32 if op.dtype.is_floating_point else op.dtype
        keys["other"] = (
            apply(op.builder, "mul", other.shape, wide, input=other, other=alpha)
            if isinstance(other, Value)
            else other * alpha
        )
    if op.name == "gelu":
        keys["approximate"] = args.pop("approximate")
    if op.name == "clamp":
        keys = {
            k: v for k, v in keys.items() if (k, v) not in (("min", -math.inf), ("max", math.inf))
        }
    scale = args.pop("scale", 1) if op.name == "elu" else 1
    for key, value in args.items():
        require(value is None or (key, value) == ("input_scale", 1), f"`{key}` is not supported")
    result = apply(op.builder, op.name, op.shape, op.dtype, **keys)
    if scale != 1:
        result = apply(op.builder, "mul", op.shape, op.dtype, input=result, other=scale)
    return result


@handles("rsub")
def _rsub(op: Op) -> Value:
    require(op.args["alpha"] == 1, "`alpha` is not supported")
    return apply(
        op.builder, "sub", op.shape, op.dtype, input=op.args["other"], other=op.args["self"]
    )


@handles("reciprocal")
def _reciprocal(op: Op) -> Value:
    return apply(op.builder, "div", op.shape, op.dtype, input=1, other=op.args["self"])


@handles("addcmul")
def _addcmul(op: Op) -> Value:
    builder, args = op.builder, op.args
    lhs, rhs = args["tensor1"], args["tensor2"]
    shape = broadcast_shapes([x.shape if isinstance(x, Value) else () for x in (lhs, rhs)])
    product = apply(builder, "mul", shape, torch.float32, input=lhs, other=rhs)
    if args["value"] != 1:
        product = apply(builder, "mul", shape, torch.float32, input=product, other=args["value"])
    return apply(builder, "add", op.shape, op.dtype, input=args["self"], other=product)


@handles("_prelu_kernel")
def _prelu(op: Op) -> Value:
    builder, x, weight = op.builder, op.args["self"], op.args["weight"]
    count = math.prod(weight.shape)
    require(count == 1 or weight.shape[1:2] == (count,), "its slopes are not those of channels")
    source = builder.fetch_as_it_is(x) if count == 1 else builder.fetch_with(x, _find_batch(op, x))
    result = builder.emit("prelu", input=source, weight=builder.fetch(weight, (count,)))
    return Value(result, op.shape)


@handles("_to_copy")
def _to(op: Op) -> Value:
    require(isinstance(op.args["self"], Value), "its operand is a number")
    builder = op.builder
    return builder.expand(builder.cast(builder.unexpand(op.args["self"]), op.dtype), op.shape)


# Products


def _transpose_matrix(builder: Builder, matrix: Value) -> Value:
    *batch, rows, columns = range(len(matrix.shape))
    return permute(builder, matrix, [*batch, columns, rows])


def _has_rows(value: Value) -> bool:
    layout = value.tensor.layout
    return not is_static(value.shape if layout is None else layout)


def linear(builder: Builder, x: Value, weight: Value, bias: Value | None = None) -> Value:
    span = builder.find_span(x, apart=[len(x.shape) - 1])
    shape = (*x.shape[:-1], weight.shape[0])
    result = builder.emit(
        "linear",
        input=builder.fetch_with(x, span),
        weight=builder.fetch_in_shape(weight),
        bias=builder.fetch_in_shape(bias),
    )
    return Value(result, shape)


def _product(builder: Builder, lhs: Value, rhs: Value, bias: Value | None = None) -> Value:
    """`lhs @ rhs + bias`, of which `rhs` is one matrix."""
    is_weight = lhs.tensor.layout is not None and not _has_rows(lhs)
    if is_weight and rhs.tensor.layout is None and rhs.shape[1] == builder.rows:
        builder.fetch(rhs, (rhs.shape[0], ROWS))
    if len(lhs.shape) > 2 or _has_rows(lhs) or not _has_rows(rhs):
        return linear(builder, lhs, _transpose_matrix(builder, rhs), bias)
    require(bias is None, "its bias lies along the rows")
    return _transpose_matrix(builder, linear(builder, _transpose_matrix(builder, rhs), lhs))


@handles("mm")
def _mm(op: Op) -> Value:
    return _product(op.builder, op.args["self"], op.args["mat2"])


@handles("addmm", "baddbmm")
def _added_product(op: Op) -> Value:
    builder, args = op.builder, op.args
    (bias, lhs, rhs, *_), alpha, beta = args.values(), args["alpha"], args["beta"]
    require(isinstance(bias, Value), "its bias is a number")
    require(alpha != 0, "it ignores its product, even the NaNs")
    require(
        op.dtype != torch.float16 or (alpha == 1 and beta in (0, 1)),
        "a term may overflow before it is scaled",
    )
    if op.name == "baddbmm":
        result = _batched_product(builder, lhs, rhs, op.shape)
    elif (alpha, beta) == (1, 1) and bias.shape == op.shape[1:] and not _has_rows(rhs):
        return _product(builder, lhs, rhs, bias)
    else:
        result = _product(builder, lhs, rhs)
    if alpha != 1:
        result = apply(builder, "mul", op.shape, op.dtype, input=result, other=alpha)
    if beta == 0:
        return result
    if beta != 1:
        bias = apply(builder, "mul", bias.shape, op.dtype, input=bias, other=beta)
    return apply(builder, "add", op.shape, op.dtype, input=result, other=bias)


@handles("bmm")
def _bmm(op: Op) -> Value:
    return _batched_product(op.builder, op.args["self"], op.args["mat2"], op.shape)


def _batched_product(builder: Builder, lhs: Value, rhs: Value, shape: Shape) -> Value:
    """An operand whose batch is 1 is repeated."""
    if lhs.shape[0] == rhs.shape[0] == 1:
        require(shape[0] == 1, "it repeats elements")
        return _product(builder, lhs.view(lhs.shape[1:]), rhs.view(rhs.shape[1:])).view(shape)
    if rhs.shape[0] == 1:
        return _product(builder, lhs, rhs.view(rhs.shape[1:]))
    if lhs.shape[0] == 1:
        transposed = linear(builder, _transpose_matrix(builder, rhs), lhs.view(lhs.shape[1:]))
        return _transpose_matrix(builder, transposed)

    if builder.rows is None:
        # `matmul` has merged the batch and the heads, which may lie apart in memory.
        batch = builder.split_batch(lhs)
        first, other = (builder.fetch(x, (*batch, *x.shape[1:])) for x in (lhs, rhs))
        return Value(builder.emit("matmul", input=first, other=other), shape)
    span = builder.find_span(lhs, apart=[2])
    if span and span.dims not in (range(1), range(1, 2)):
        raise MixesRows
    other = builder.fetch_with(rhs, span if span and span.start == 0 else None)
    result = builder.emit("matmul", input=builder.fetch_with(lhs, span), other=other)
    return Value(result, shape)


# Reductions and norms


def read_dims(value: Value, dims: int | Sequence[int] | None) -> list[int]:
    rank = len(value.shape)
    require(rank, "its operand has no dimensions")
    return sorted(dim % rank for dim in ([dims] if isinstance(dims, int) else dims or range(rank)))


@handles("sum", "mean", "amax", "amin", "logsumexp", "var", "std", "linalg_vector_norm")
def _reduction(op: Op) -> Value:
    builder = op.builder
    x = builder.cast(op.args["self"], op.dtype)
    dims = read_dims(x, op.args.get("dim"))
    span = builder.find_span(x, reduced=dims)
    is_deviation = op.name in ("var", "std")
    require(not is_deviation or "correction" in op.args, "this overload is not supported")
    require(op.args.get("ord", 2) == 2, "its order is not 2")
    result = builder.emit(
        op.name.removeprefix("linalg_vector_"),
        input=builder.fetch_with(x, span),
        dim=sorted({locate(dim, span) for dim in dims}),
        keepdim=True,
        correction=op.args.get("correction"),
    )
    return Value(result, op.shape)


@handles("_softmax", "_log_softmax", "_safe_softmax")
def _softmax(op: Op) -> Value:
    x = op.builder.cast(op.args["self"], op.dtype)
    [dim] = read_dims(x, op.args["dim"])
    span = op.builder.find_span(x, reduced=[dim])
    source = op.builder.fetch_with(x, span)
    name = op.name if op.name == "_safe_softmax" else op.name[1:]
    result = op.builder.emit(name, input=source, dim=locate(dim, span))
    return Value(result, x.shape)


def _norm(op: Op, span: Span | None, **keys: Any) -> Value:
    builder, x = op.builder, op.args["input"]
    source = builder.fetch_with(x, span)
    tensors = {
        key: builder.fetch_in_shape(op.args.get(key))
        for key in ("running_mean", "running_var", "weight", "bias")
    }
    result = builder.emit(op.name, input=source, **tensors, **keys, eps=op.args["eps"])
    return builder.cast(Value(result, x.shape), op.dtype)


@handles("layer_norm", "rms_norm")
def _trailing_norm(op: Op) -> Value:
    shape = op.args["input"].shape
    first = len(shape) - len(op.args["normalized_shape"])
    span = op.builder.find_span(op.args["input"], apart=range(first, len(shape)))
    return _norm(op, span, normalized_shape=shape[first:])


@handles("group_norm", "batch_norm")
def _channel_norm(op: Op) -> Value:
    keys = {key: op.args[key] for key in ("num_groups", "training") if key in op.args}
    return _norm(op, _find_batch(op, op.args["input"]), **keys)


# Shapes


@handles(*RESHAPES, "as_strided")
def _reshape(op: Op) -> Value:
    x = op.args["self"]
    require(isinstance(x, Value), "its operand is a number")
    require(x.tensor.dtype == op.dtype, "it reinterprets bits")
    return Value(x.tensor, op.shape)


@handles("expand")
def _expand(op: Op) -> Value:
    require(isinstance(op.args["self"], Value), "its operand is a number")
    return op.builder.expand(op.args["self"], op.shape)


def repeat(builder: Builder, x: Value, pairs: Sequence[tuple[Size, Size]]) -> Value:
    """Each pair is a count and a size of `x`. The result has a dimension for both."""
    once = x.view([size for _, length in pairs for size in (1, length)])
    return builder.expand(once, tuple(size for pair in pairs for size in pair))


@handles("repeat")
def _repeat(op: Op) -> Value:
    x, counts = op.args["self"], op.args["repeats"]
    require(isinstance(x, Value), "its operand is a number")
    require(any(count != 1 for count in counts), "it only copies")
    pairs = list(zip(counts, (1,) * (len(counts) - len(x.shape)) + x.shape, strict=True))
    require(all(1 in pair or is_static(pair) for pair in pairs), "it joins along an open size")
    return repeat(op.builder, x, pairs).view(op.shape)


def permute(builder: Builder, x: Value, dims: Sequence[int]) -> Value:
    shape = tuple(x.shape[dim] for dim in dims)
    moved = [dim for dim in dims if x.shape[dim] != 1]
    if moved == sorted(moved):
        return x.view(shape)
    if builder.rows is None:
        return Value(builder.emit("permute", input=builder.fetch_in_shape(x), dims=[*dims]), shape)
    order = [sorted(moved).index(dim) for dim in moved]
    x = x.view([size for size in x.shape if size != 1])

    span = builder.find_span(x)
    if span and span.dims:
        first = order.index(span.start)
        if order[first : first + len(span.dims)] != list(span.dims):
            raise MixesRows
    order = list(dict.fromkeys(locate(dim, span) for dim in order))
    if span and not span.dims:
        order.insert(0, span.start)
    return Value(builder.emit("permute", input=builder.fetch_with(x, span), dims=order), shape)


@handles("t", "transpose", "permute")
def _permute(op: Op) -> Value:
    x = op.args["self"]
    require(isinstance(x, Value), "its operand is a number")
    dims = list(range(len(x.shape)))
    if len(dims) > 1 and op.name == "permute":
        dims = [dims[dim] for dim in op.args["dims"]]
    elif len(dims) > 1:
        first, second = op.args.get("dim0", 0), op.args.get("dim1", 1)
        dims[first], dims[second] = dims[second], dims[first]
    return permute(op.builder, x, dims)


def _take(builder: Builder, x: Value, dim: int, start: int, length: int) -> Value:
    try:
        span = builder.find_span(x, apart=[dim])
    except MixesRows:
        # A slice is free outside a subgraph, so it is not worth fixing a size for.
        raise Unsupported("it slices the rows") from None
    source = builder.fetch_with(x, span)
    result = builder.emit("narrow", input=source, dim=locate(dim, span), start=start, length=length)
    return Value(result, (*x.shape[:dim], length, *x.shape[dim + 1 :]))


def _take_along_open_size(op: Op, dim: int, start: Size, length: Size) -> Value:
    """No view can check a slice against a size that varies, so it is a lookup."""
    builder, x = op.builder, op.args["self"]
    # A slice of an argument is free outside a subgraph.
    is_needed = builder.is_whole_model or x.tensor in builder.ops
    is_plain = isinstance(start, int) and (
        start >= 0 or (isinstance(length, int) and start + length <= 0)
    )
    is_known = isinstance(length, int) or length.is_Symbol
    require(is_needed and is_plain and is_known, "it slices the rows")
    if builder.rows is not None:
        raise MixesRows
    places = count_to(builder, length)
    if start:
        places = combine(builder, "add", input=places, other=start)
    indices = [builder.fetch_in_shape(places)]
    result = builder.emit("index", input=builder.fetch_in_shape(x), indices=indices, dims=[dim])
    return Value(result, op.shape)


@handles("slice", "select")
def _narrow(op: Op) -> Value:
    x = op.args["self"]
    if math.prod(x.shape) == math.prod(op.shape):
        return Value(x.tensor, op.shape)
    [dim] = read_dims(x, op.args["dim"])
    size, start = x.shape[dim], op.args.get("index", op.args.get("start")) or 0
    length, step = (op.shape[dim], op.args["step"]) if op.name == "slice" else (1, 1)
    if is_static((size, start)) and start < 0:
        start = max(start + size, 0)
    if step == 1 and isinstance(x.tensor, Joined):
        return slice_joined(op.builder, x, dim, start, length)
    if step == 1 and not is_static((size, start, length)):
        return _take_along_open_size(op, dim, start, length)
    require(is_static((size, start, length, step)), "it slices the rows")
    if step == 1 or length == 1:
        return _take(op.builder, x, dim, start, length).view(op.shape)

    # It takes one element of each run of `step`.
    require(length * step <= size, "its step leaves an uneven rest")
    first = min(start, size - length * step)
    runs = _take(op.builder, x, dim, first, length * step)
    runs = runs.view((*x.shape[:dim], length, step, *x.shape[dim + 1 :]))
    return _take(op.builder, runs, dim + 1, start - first, 1).view(op.shape)


@handles("cat", "stack")
def _cat(op: Op) -> Value:
    builder = op.builder
    require(all(isinstance(x, Value) for x in op.args["tensors"]), "it joins numbers")
    values = [builder.cast(value, op.dtype) for value in op.args["tensors"]]
    dim = op.args["dim"] % len(op.shape)
    if op.name == "stack":
        values = [value.view((*op.shape[:dim], 1, *op.shape[dim + 1 :])) for value in values]
    if builder.is_whole_model and (joined := join_lazily(values, dim)):
        return joined
    span = builder.find_span(max(values, key=_has_rows), apart=[dim])
    tensors: list[Tensor] = [builder.fetch_with(value, span) for value in values]
    result = builder.emit("cat", tensors=tensors, dim=locate(dim, span))
    return Value(result, op.shape)
