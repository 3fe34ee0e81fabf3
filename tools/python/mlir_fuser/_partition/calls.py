"""Puts calls of programs in the place of subgraphs."""

import hashlib
import operator
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch import Tensor, fx

from .._graph.nodes import is_tensor, op_name, operands_of, root_of, value_of
from .._graph.shapes import is_static, shape_of, stored_order
from .._graph.spelling import respell
from .._graph.symbols import compute_size, find_symbols
from .._runtime.program import Options
from .._runtime.tracker import PreparedSet
from .subgraphs import Partition, Port, Subgraph

aten = torch.ops.aten


class Call:
    """Runs a subgraph's program, given the sizes that vary."""

    def __init__(self, subgraph: Subgraph, live: bool) -> None:
        self.program, self.live, self.sizes = subgraph.program, live, subgraph.sizes
        self.shapes = [
            tuple(shape_of(value_of(output.node))[dim] for dim in output.order)
            for output in subgraph.outputs
        ]
        orders = [stored_order(value_of(param)) for param in subgraph.params]
        #: The parameters that the program takes permuted.
        self.orders = {index: order for index, order in enumerate(orders) if order != sorted(order)}
        sizes = sympy.Tuple(self.sizes, *self.shapes)
        self.symbols = sorted(sizes.free_symbols, key=str)
        divisions = dict.fromkeys(("FloorDiv", "CleanDiv"), operator.floordiv)
        self.get_sizes = sympy.lambdify(self.symbols, (self.sizes, self.shapes), [divisions])
        # Inductor keeps its code on disk, so the key must mean the same in every process.
        meaning = f"{self.program.source} {self.program.device} {sizes} {self.orders} {live}"
        self.key = hashlib.sha256(meaning.encode()).hexdigest()[:32]

    def _permute(self, params: list[Tensor]) -> list[Tensor]:
        if not self.orders:
            return params
        return [
            param.permute(self.orders[index]) if index in self.orders else param
            for index, param in enumerate(params)
        ]

    def run(self, inputs: list[Tensor], params: list[Tensor], sizes: list[int]) -> list[Tensor]:
        open_sizes, shapes = self.get_sizes(*sizes)
        program = self.program.follow_cudnn_flag()
        return program.run(self, inputs, self._permute(params), open_sizes, shapes, self.live)

    def follow(self, params: list[Tensor]) -> PreparedSet | None:
        """Does the part of `run` that a CUDA graph cannot hold."""
        if self.live:
            return None
        return self.program.follow_cudnn_flag().follow(self, self._permute(params))


def find_params(graph: fx.Graph, names: Sequence[str | None]) -> list[fx.Node]:
    """The placeholders that seldom change, of those that have a name in their module."""
    changing = {root_of(operands_of(node)[0]) for node in graph.nodes if op_name(node) == "copy_"}
    return [
        node
        for node, name in zip(graph.find_nodes(op="placeholder"), names, strict=True)
        if name is not None
        and node not in changing
        and is_tensor(node)
        and is_static(shape_of(value_of(node)))
    ]


def partition(graph: fx.Graph, names: Sequence[str | None], options: Options) -> Partition:
    respell(graph)
    return Partition(graph, find_params(graph, names), options)


def replace_subgraphs(
    graph: fx.Graph, subgraphs: Sequence[Subgraph], live: bool
) -> dict[fx.Node, Call]:
    """Returns the new nodes, each of which calls its `Call.run`."""
    from torch._inductor.pattern_matcher import stable_topological_sort

    symbols = find_symbols(graph)

    def read_input(port: Port) -> fx.Node:
        if port.order == sorted(port.order):
            return port.node
        permuted = graph.call_function(aten.permute.default, (port.node, port.order))
        permuted.meta["val"] = value_of(port.node).permute(port.order)
        return permuted

    # All calls come first: one's inputs may be outputs of another, which are replaced below.
    calls = {}
    for subgraph in subgraphs:
        call = Call(subgraph, live)
        with graph.inserting_before(subgraph.nodes[0]):
            sizes = [compute_size(graph, symbol, symbols) for symbol in call.symbols]
            args: Any = ([*map(read_input, subgraph.inputs)], subgraph.params, sizes)
            calls[graph.create_node("call_function", call.run, args, name="results")] = call

    for node, subgraph in zip(calls, subgraphs, strict=True):
        with graph.inserting_before(subgraph.nodes[0]):
            for index, output in enumerate(subgraph.outputs):
                result = graph.create_node(
                    "call_function", operator.getitem, (node, index), name="result"
                )
                if output.order != sorted(output.order):
                    dims = [output.order.index(dim) for dim in range(len(output.order))]
                    result = graph.call_function(aten.permute.default, (result, dims))
                result.meta["val"] = value_of(output.node)
                output.node.replace_all_uses_with(result)

    stable_topological_sort(graph)
    graph.eliminate_dead_code()
    return calls
