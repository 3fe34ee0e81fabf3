"""Why the compiler cannot take an op, or would gain nothing by it."""

import math
from collections.abc import Callable, Container
from typing import Any

import torch
from torch import fx

from .._graph.attention import MAX_HEAD_SIZE, Attention
from .._graph.nodes import (
    ATTENTION,
    ELEMENTWISE,
    VIEWS,
    arguments_of,
    fill_of,
    is_tensor,
    op_name,
    tensors_read_by,
    value_of,
)
from .._graph.shapes import Size, is_static, shape_of, size_of
from .._graph.symbols import Symbols, follows_from
from .._runtime.devices import find_gpu_obstacle, has_hopper_kernels
from .._runtime.dtypes import DTYPE_NAMES, FLOATS
from .._runtime.program import Options
from .._translate.handlers import HANDLERS
from .._translate.indexing import INDEX_OPS
from .._translate.masks import MASK_OPS

#: The ops that may give booleans or integers.
_OF_ANY_TYPE = (
    MASK_OPS | INDEX_OPS | VIEWS | {*ELEMENTWISE, "rsub", "cat", "stack", "repeat", "_to_copy"}
)
#: The ops that need no tensor.
_FROM_INDICES = ("arange", "tril", "triu")
#: A kernel reads all operands of a stack for each element.
_MAX_STACKED = 4
#: One block walks a whole line. Unless there are this many blocks, it may walk so many elements.
_ENOUGH_BLOCKS = 128
_MAX_WALKED = {"cumsum": 2**14, "argmax": 2**18, "argmin": 2**18}
#: How many adjacent lines a block takes together.
_LINES_ABREAST = 32


def _keeps_elements(as_strided: fx.Node) -> bool:
    """After a global pool, PyTorch sets the strides of the dimensions of size 1."""
    before, after = (
        [(size, size_of(x.stride(dim))) for dim, size in enumerate(shape_of(x)) if size != 1]
        for x in map(value_of, (as_strided.all_input_nodes[0], as_strided))
    )
    offset = arguments_of(as_strided)["storage_offset"]
    source = as_strided.all_input_nodes[0]
    return before == after and offset in (None, size_of(value_of(source).storage_offset()))


def find_obstacle(node: fx.Node, symbols: Symbols) -> str | None:
    """Why no subgraph can hold `node`, whatever its neighbours."""
    if op_name(node) not in HANDLERS or not is_tensor(node):
        return "the compiler has no such op"
    operands = tensors_read_by(node)
    if not operands and op_name(node) not in _FROM_INDICES:
        return "it is a constant"
    if op_name(node) == ATTENTION and arguments_of(node)["dropout_p"]:
        return "its dropout is live"
    if op_name(node) not in _OF_ANY_TYPE and value_of(node).dtype not in FLOATS:
        return f"it works on {value_of(node).dtype}"
    if op_name(node) == "as_strided" and not _keeps_elements(node):
        return "it rearranges memory"
    for tensor in map(value_of, [node, *operands]):
        if tensor.dtype not in DTYPE_NAMES:
            return f"it works on {tensor.dtype}"
        if tensor.device != value_of(node).device:
            return "it spans two devices"
        if tensor.device.type not in ("cpu", "cuda") or tensor.layout != torch.strided:
            return "its tensors are not dense, on a CPU or a GPU"
        for size in shape_of(tensor):
            if size == 0:
                return "it works on an empty tensor"
            if not follows_from(size, symbols):
                return "a size does not follow from the inputs' sizes"
    return find_gpu_obstacle(value_of(node).device)


def find_loss(node: fx.Node, hint: Callable[[Size], int]) -> str | None:
    """Why an op that the compiler has is better left to PyTorch."""
    name = op_name(node)
    if name == "stack" and len(arguments_of(node)["tensors"]) > _MAX_STACKED:
        return f"it joins more than {_MAX_STACKED} tensors"
    if name in _MAX_WALKED:
        shape, dim = shape_of(value_of(node.all_input_nodes[0])), arguments_of(node)["dim"]
        sizes = [*map(hint, shape)]
        if dim is None or not sizes:
            sizes, dim = [math.prod(sizes)], 0
        walked = sizes[dim] * min(math.prod(sizes[dim:][1:]), _LINES_ABREAST)
        if walked > max(_MAX_WALKED[name], math.prod(sizes) / _ENOUGH_BLOCKS):
            return "its lines are too long and too few to fill a GPU"
    return None


def find_attention_obstacle(
    attention: Attention, options: Options, left: Container[fx.Node]
) -> str | None:
    """Why its products are better `left` too."""
    result = value_of(attention.products[0])
    if attention.is_written_out and not attention.is_batched:
        return None
    if result.dtype in FLOATS and not has_hopper_kernels(result, options.arch):
        return "attention gains only on Hopper"
    if attention.is_written_out:
        is_whole = not any(node in left for node in attention.nodes)
        return None if is_whole else "it is part of an attention of which another op is left"
    # Without the kernel, the scores would be stored.
    sizes = tuple(map(size_of, attention.head_sizes))
    if not is_static(sizes):
        return "the size of its heads varies"
    if max(sizes) > MAX_HEAD_SIZE:
        return f"its heads have more than {MAX_HEAD_SIZE} elements"
    if options.precision == "ieee" and result.dtype == torch.float32:
        return "its kernel runs on the tensor cores, which the precision ieee rules out"
    return None


def describe(node: fx.Node) -> Any:
    """The same for two uses of an op that differ only in their tensors' values."""

    def spell(operand: fx.Node) -> Any:
        if not is_tensor(operand):
            return str(operand.meta.get("val"))
        return value_of(operand).dtype, shape_of(value_of(operand)), fill_of(operand)

    return fx.node.map_arg((node.args, node.kwargs), spell)
