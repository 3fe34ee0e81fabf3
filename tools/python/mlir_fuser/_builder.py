"""Writes a model file, op by op, from tensors in PyTorch's shapes."""

import json
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import sympy
import torch

from ._layout import Layout, Shape, Size, Span, count_ahead, find_span, is_open, is_static

DTYPE_NAMES = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}
DTYPES = {name: dtype for dtype, name in DTYPE_NAMES.items()}


class Unsupported(Exception):
    """An op that cannot be written, and why."""


class MixesRows(Unsupported):
    """An op that could be written if fewer dimensions counted as rows."""

    def __init__(self) -> None:
        super().__init__("it needs the size of a dimension that varies")


@dataclass(eq=False)
class Tensor:
    """A tensor of the model file. An input has no layout until its first use shows it."""

    name: str
    dtype: torch.dtype
    layout: Layout | None
    #: The op that computes it.
    origin: dict[str, Any] | None = None


@dataclass(frozen=True)
class Value:
    """A tensor in the shape that PyTorch sees. Reshaping it writes no op."""

    tensor: Tensor
    shape: Shape

    def view(self, shape: Sequence[Size]) -> "Value":
        return replace(self, shape=tuple(shape))


class Builder:
    def __init__(self, rows: Size | None, rows_name: str = "rows") -> None:
        """`rows` is the size that stays open, or None for none."""
        self.rows, self.rows_name = rows, rows_name
        self.inputs: list[Tensor] = []
        self.params: list[Tensor] = []
        self.ops: list[dict[str, Any]] = []
        self.outputs: list[Tensor] = []
        self._reshapes: dict[tuple[Tensor, Layout], Tensor] = {}
        self._names: set[str] = set()

    def _claim(self, name: str) -> str:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def add_input(
        self, name: str, dtype: torch.dtype, shape: Shape, layout: Layout | None = None
    ) -> Value:
        self.inputs.append(Tensor(self._claim(name), dtype, layout))
        return Value(self.inputs[-1], shape)

    def add_param(self, name: str, dtype: torch.dtype, shape: Shape) -> Value:
        self.params.append(Tensor(self._claim(name), dtype, shape))
        return Value(self.params[-1], shape)

    def emit(self, op: str, layout: Layout, **keys: Any) -> Tensor:
        """Adds an op. Keys that are None are left out."""
        if any(isinstance(key, float) and not math.isfinite(key) for key in keys.values()):
            raise Unsupported("one of its numbers is not finite")
        if any(isinstance(key, sympy.Basic) for key in keys.values()):
            raise Unsupported("one of its numbers varies")
        dtype = DTYPES.get(keys.get("dtype", "")) or reduce(
            torch.promote_types, (operand.dtype for operand in _operands(keys))
        )
        result = Tensor(self._claim(f"{op}{len(self.ops)}"), dtype, layout)
        given = {key: value for key, value in keys.items() if value is not None}
        result.origin = {"op": op, **given, "name": result}
        self.ops.append(result.origin)
        return result

    def find_span(
        self, value: Value, apart: Collection[int] = (), reduced: Collection[int] = ()
    ) -> Span | None:
        """Where the rows of `value` are, or None if it has none."""
        shape, layout = value.shape, value.tensor.layout
        if layout is not None and not is_open(layout):
            return None
        rows = self.rows
        if layout is None and is_static(shape):
            # An input's last size may equal the row count by chance.
            apart = [*apart, len(shape) - 1]
            span = None if rows is None else find_span(shape, rows, None, apart, reduced)
            return span if span and span.dims and (span.start == 0 or span.multiple == 1) else None
        ahead = None if layout is None else count_ahead(layout)
        span = None if rows is None else find_span(shape, rows, ahead, apart, reduced)
        if span is None:
            raise MixesRows
        return span

    def fetch(self, value: Value, layout: Layout) -> Tensor:
        """Returns the elements of `value` in `layout`."""
        tensor = value.tensor
        if not is_static(layout):
            raise MixesRows
        if tensor.layout is None:
            # The open size of an input is the row count itself.
            tensor.layout = tuple(
                part for size in layout for part in ((-1, -size) if size < -1 else (size,))
            )
        if tensor.layout == layout:
            return tensor
        if is_open(tensor.layout) != is_open(layout):
            raise MixesRows
        if (tensor, layout) not in self._reshapes:
            shape = [max(size, -1) for size in layout]
            self._reshapes[tensor, layout] = self.emit("reshape", layout, input=tensor, shape=shape)
        return self._reshapes[tensor, layout]

    def fetch_with(self, value: Value, span: Span | None) -> Tensor:
        return self.fetch(value, merge(value.shape, span))

    def fetch_static(self, value: Value | None) -> Tensor | None:
        return None if value is None else self.fetch(value, value.shape)

    def cast(self, value: Value, dtype: torch.dtype) -> Value:
        if value.tensor.dtype == dtype:
            return value
        layout = value.tensor.layout
        if layout is None:
            layout = merge(value.shape, self.find_span(value))
        source = self.fetch(value, layout)
        return Value(self.emit("to", layout, input=source, dtype=DTYPE_NAMES[dtype]), value.shape)

    def permute(self, tensor: Tensor, dims: Sequence[int]) -> Tensor:
        # A weight that was transposed for a product is transposed back for `linear`.
        if (origin := tensor.origin) and origin["op"] == "permute":
            tensor, dims = origin["input"], [origin["dims"][dim] for dim in dims]
        if list(dims) == sorted(dims):
            return tensor
        assert tensor.layout is not None
        layout = tuple(tensor.layout[dim] for dim in dims)
        return self.emit("permute", layout, input=tensor, dims=list(dims))

    def broadcast(self, values: Sequence[Value], shape: Shape) -> tuple[list[Tensor], Layout]:
        """Returns operands that broadcast to the layout of `shape`, and that layout."""

        def align(value: Value) -> Value:
            return value.view((1,) * (len(shape) - len(value.shape)) + value.shape)

        span = None
        for value in sorted(values, key=lambda value: value.tensor.layout is None):
            if value.tensor.layout is None and len(value.shape) < 2 and is_static(value.shape):
                continue
            aligned = align(value)
            repeated = [dim for dim, size in enumerate(aligned.shape) if size != shape[dim]]
            if span := self.find_span(aligned, repeated):
                break

        def fetch(value: Value) -> Tensor:
            layout = value.tensor.layout
            if span is None:
                return self.fetch(value, value.shape)
            aligned = align(value).shape
            sizes = aligned[span.start : span.stop]
            is_trailing = len(value.shape) <= len(shape) - span.stop
            has_rows = not is_trailing if layout is None else is_open(layout)
            if has_rows and sizes == shape[span.start : span.stop]:
                return self.fetch(value, span.merge(aligned))
            if math.prod(sizes) == 1:
                return self.fetch(value, value.shape if is_trailing else span.merge(aligned, 1))
            if layout is None:
                raise Unsupported("it broadcasts an input over part of the rows")
            raise MixesRows

        return [fetch(value) for value in values], merge(shape, span)

    def add_output(self, tensor: Tensor, name: str | None = None) -> None:
        assert tensor.layout is not None
        if tensor in self.inputs or tensor in self.params or tensor in self.outputs:
            tensor = self.emit("clone", tensor.layout, input=tensor)
        if name is not None:
            tensor.name = self._claim(name)
        self.outputs.append(tensor)

    def drop_unused_ops(self) -> None:
        used, kept = set(self.outputs), []
        for op in reversed(self.ops):
            if op["name"] in used:
                kept.append(op)
                used.update(_operands(op))
        self.ops = kept[::-1]

    @property
    def is_dynamic(self) -> bool:
        return any(is_open(tensor.layout or ()) for tensor in self.inputs)

    #: The line of the first op in `to_json`'s text.
    FIRST_OP_LINE = 6

    def to_json(self, rows_hint: int) -> str:
        def dump(value: object) -> str:
            return json.dumps(value, default=lambda tensor: tensor.name)

        def declare(tensors: list[Tensor]) -> str:
            return dump({tensor.name: describe(tensor) for tensor in tensors})

        def describe(tensor: Tensor) -> dict[str, object]:
            assert tensor.layout is not None
            shape = [self.rows_name if size < 0 else size for size in tensor.layout]
            return {"shape": shape, "dtype": DTYPE_NAMES[tensor.dtype]}

        return "\n".join(
            [
                "{",
                f'  "sizes": {dump({self.rows_name: rows_hint} if self.is_dynamic else {})},',
                f'  "inputs": {declare(self.inputs)},',
                f'  "params": {declare(self.params)},',
                '  "ops": [',
                ",\n".join(f"    {dump(op)}" for op in self.ops),
                "  ],",
                f'  "outputs": {dump(self.outputs)}',
                "}\n",
            ]
        )


def merge(shape: Shape, span: Span | None) -> Layout:
    return span.merge(shape) if span else shape


def _operands(keys: dict[str, Any]) -> list[Tensor]:
    return [key for key in keys.get("tensors", keys.values()) if isinstance(key, Tensor)]
