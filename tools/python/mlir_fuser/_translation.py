"""Turns nodes of a functional ATen graph into a model file."""

import re
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch import fx

from . import _native
from ._builder import Builder, MixesRows, Tensor, Unsupported, Value
from ._graph import (
    arguments_of,
    is_tensor,
    number_of,
    op_name,
    operands_of,
    repeated_matrix,
    value_of,
)
from ._layout import shape_of, size_of, stored_order
from ._ops import HANDLERS, RESHAPES, Op, permute


class Refusal(Exception):
    """A node that cannot be translated."""

    def __init__(self, node: fx.Node, cause: Unsupported) -> None:
        super().__init__(str(cause))
        self.node = node
        self.mixes_rows = isinstance(cause, MixesRows)


class Translation:
    """Translates the nodes that `is_inside` accepts, and makes arguments of the others."""

    def __init__(
        self, builder: Builder, is_inside: Callable[[fx.Node], bool], params: Collection[fx.Node]
    ) -> None:
        self.builder = builder
        self.values: dict[fx.Node, Value] = {}
        #: The nodes that became the model's arguments, in its order.
        self.inputs: list[fx.Node] = []
        self.params: list[fx.Node] = []
        self._is_inside, self._is_param = is_inside, params.__contains__
        self._sources: dict[Tensor, fx.Node] = {}

    def value(self, node: fx.Node) -> Value:
        """Translates `node`, after the operands that have not been."""
        # A chain of ops may be longer than Python's stack is deep.
        pending = [node]
        while node not in self.values:
            last = pending[-1]
            if last in self.values:
                pending.pop()
            elif missing := [x for x in self._sources_of(last) if x not in self.values]:
                pending += reversed(missing)
            else:
                inside = self._is_inside(last)
                self.values[last] = self._translate(last) if inside else self._add_argument(last)
        return self.values[node]

    def _sources_of(self, node: fx.Node) -> list[fx.Node]:
        """The nodes from whose values that of `node` is made."""
        if self._is_inside(node):
            if op_name(node) == "bmm":
                return [repeated_matrix(x) or x for x in operands_of(node)]
            return [x for x in operands_of(node) if number_of(x) is None]
        if op_name(node) in RESHAPES:
            # Reshapes of one tensor must be one input, or products of it could not merge.
            source = node.all_input_nodes[0]
            is_input = not self._is_inside(source) and not self._is_param(source)
            if is_input and value_of(source).dtype == value_of(node).dtype:
                return [source]
        return []

    def _add_argument(self, node: fx.Node) -> Value:
        dtype, shape = value_of(node).dtype, shape_of(value_of(node))
        if sources := self._sources_of(node):
            return self.values[sources[0]].view(shape)
        # The names are not the module's, so that like layers make one model.
        if self._is_param(node):
            self.params.append(node)
            name, order = f"p{len(self.params) - 1}", stored_order(value_of(node))
            stored = self.builder.add_param(name, dtype, tuple(shape[dim] for dim in order))
            return permute(self.builder, stored, [order.index(dim) for dim in range(len(order))])
        self.inputs.append(node)
        return self.builder.add_input(f"x{len(self.inputs) - 1}", dtype, shape)

    def _argument(self, node: fx.Node) -> Any:
        if (number := number_of(node)) is not None:
            return number
        if is_tensor(node):
            return self.value(node)
        value = node.meta["val"]
        return size_of(value) if isinstance(value, torch.SymInt) else _expression_of(value)

    def _batch(self, node: fx.Node) -> Value:
        matrix = repeated_matrix(node)
        if matrix is None:
            return self.value(node)
        return self.value(matrix).view((1, *shape_of(value_of(matrix))))

    def _translate(self, node: fx.Node) -> Value:
        name, result = op_name(node), value_of(node)
        convert: Any = self._batch if name == "bmm" else self._argument
        args: Any = fx.node.map_arg(arguments_of(node), convert)
        first = len(self.builder.ops)
        try:
            value = HANDLERS[name](
                Op(self.builder, name, dict(args), shape_of(result), result.dtype)
            )
        except Unsupported as cause:
            raise Refusal(node, cause) from None
        if value.tensor.dtype != result.dtype:
            raise Refusal(node, Unsupported("its result has another type than its operands"))
        self._sources.update((op["name"], node) for op in self.builder.ops[first:])
        return value

    def blame(self, error: _native.Error, default: fx.Node) -> Refusal:
        """Finds the node on whose line of the model file the compiler stopped."""
        found = re.match(r"[^:]*(?::(\d+):\d+)?: error: (.*)", str(error))
        if not found:
            raise error
        index = int(found[1] or 0) - Builder.FIRST_OP_LINE
        ops = self.builder.ops
        node = self._sources.get(ops[index]["name"], default) if 0 <= index < len(ops) else default
        refusal = Refusal(node, Unsupported(found[2]))
        refusal.mixes_rows = self.builder.is_dynamic
        return refusal


def _expression_of(value: Any) -> Any:
    if isinstance(value, torch.SymFloat):
        expression = value.node.expr
        return float(expression) if expression.is_Number else expression
    return value
