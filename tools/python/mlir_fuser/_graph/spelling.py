"""Brings PyTorch's many spellings of an op down to those that have handlers."""

import math
import operator
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, fx
from torch._prims_common import suggest_memory_format
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from .multi_head import MULTI_HEAD_CALLS
from .nodes import (
    ELEMENTWISE,
    SELECTIONS,
    given_fill,
    is_tensor,
    is_view,
    number_of,
    op_name,
    operands_of,
    value_of,
)
from .shapes import shape_of, size_of
from .symbols import Symbols, compute_size, find_symbols, follows_from
from .whole_calls import WHOLE_CALLS, as_whole_attention

aten = torch.ops.aten


def _instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    # PyTorch would make it a batch norm whose channels are the rows.
    if use_input_stats and running_mean is None and running_var is None:
        # A group norm may keep its input's strides, and autocast widens it. This does neither.
        result = torch.group_norm(input.contiguous(), input.shape[1], weight, bias, eps)
        return result.to(input.dtype)
    return F.instance_norm(
        input, running_mean, running_var, weight, bias, use_input_stats, momentum, eps
    )


def _batch_norm(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    # A trace keeps any order of dimensions, where the CPU's kernel knows only two.
    if input.device.type == "cpu" and not input.is_contiguous():
        input = input.contiguous(memory_format=suggest_memory_format(input))
    return F.batch_norm(input, *args, **kwargs)


def _max_pool1d(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """As PyTorch does it on a GPU, but for a check that would fix the input's sizes."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"max_pool1d needs an input of rank 2 or 3, not {input.ndim}")
    if return_indices:
        return F.max_pool1d_with_indices(input, kernel_size, stride, padding, dilation, ceil_mode)

    def widen(idle: int, numbers: Any) -> list[int]:
        return [idle, *numbers] if isinstance(numbers, list | tuple) else [idle, numbers]

    keys = (
        widen(1, kernel_size),
        widen(1, stride or kernel_size),
        widen(0, padding),
        widen(1, dilation),
    )
    return F.max_pool2d(input.unsqueeze(-2), *keys, ceil_mode).squeeze(-2)


#: Functions to call in the place of others, before tracing takes them apart.
SUBSTITUTES: dict[Any, Callable[..., Any]] = {
    F.batch_norm: _batch_norm,
    F.instance_norm: _instance_norm,
    F.max_pool1d: _max_pool1d,
    torch.max_pool1d: _max_pool1d,
    **MULTI_HEAD_CALLS,
    **WHOLE_CALLS,
}


def _training_batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> Any:
    """Spells it out, so that the result and the running statistics share two reductions."""
    if not training:
        return NotImplemented
    dims = [0, *range(2, x.ndim)]
    channels = (-1,) + (1,) * (x.ndim - 2)
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    mean = wide.mean(dims, keepdim=True)
    centred = wide - mean
    variance = (centred * centred).mean(dims, keepdim=True)
    scale = torch.rsqrt(variance + eps)
    result = centred * scale
    if weight is not None:
        result = result * weight.view(channels)
    if bias is not None:
        result = result + bias.view(channels)

    # No op of a subgraph depends on the count, since `full_like` is left to PyTorch.
    count = torch.full_like(running_var, math.prod(x.shape[dim] for dim in dims), dtype=wide.dtype)
    unbiased = torch.addcdiv(variance.view(-1), variance.view(-1), count - 1)
    updated = (
        torch.lerp(old.to(wide.dtype), new, momentum).to(old.dtype)
        for old, new in ((running_mean, mean.view(-1)), (running_var, unbiased))
    )
    return result.to(x.dtype), mean.view(-1), scale.view(-1), *updated


def _glu(x: Tensor, dim: int = -1) -> Tensor:
    half = x.shape[dim] // 2
    return x.narrow(dim, 0, half) * x.narrow(dim, half, half).sigmoid()


def _var_mean(x: Tensor, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    return x.var(dim, correction=correction, keepdim=keepdim), x.mean(dim, keepdim)


def _std_mean(x: Tensor, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    return x.std(dim, correction=correction, keepdim=keepdim), x.mean(dim, keepdim)


def _weight_norm(direction: Tensor, length: Tensor, dim: int = 0) -> tuple[Tensor, Tensor]:
    dims = [other for other in range(direction.ndim) if other != dim]
    wide = direction.to(torch.promote_types(direction.dtype, torch.float32))
    norm = torch.linalg.vector_norm(wide, dim=dims, keepdim=True) if dims else wide.abs()
    return (wide * (length / norm)).to(direction.dtype), norm


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten._weight_norm_interface.default: _weight_norm,
    aten._native_batch_norm_legit_functional.default: _training_batch_norm,
    aten.clamp_max.default: lambda x, bound: x.clamp(max=bound),
    aten.clamp_min.default: lambda x, bound: x.clamp(min=bound),
    aten.glu.default: _glu,
    aten.max.default: lambda x: x.amax(),
    aten.min.default: lambda x: x.amin(),
    aten.mv.default: lambda matrix, vector: matrix.mm(vector.unsqueeze(1)).squeeze(1),
    aten.std_mean.correction: _std_mean,
    aten.var_mean.correction: _var_mean,
}

#: For an op with many results, the op and arguments that give only the first.
_FIRST_RESULTS: dict[Any, Any] = {
    aten.max_pool2d_with_indices.default: lambda *args: (aten.max_pool2d.default, *args),
    aten.max_pool3d_with_indices.default: lambda *args: (aten.max_pool3d.default, *args),
    aten.native_layer_norm.default: lambda *args: (aten.layer_norm.default, *args),
    aten._fused_rms_norm.default: lambda *args: (aten.rms_norm.default, *args),
    aten.native_group_norm.default: lambda x, weight, bias, n, c, size, groups, eps: (
        (aten.group_norm.default, x, groups, weight, bias, eps)
    ),
    aten._native_batch_norm_legit.no_stats: lambda x, weight, bias, *rest: (
        (aten.batch_norm.default, x, weight, bias, None, None, *rest, False)
    ),
    aten._native_batch_norm_legit_no_training.default: lambda *args: (
        (aten.batch_norm.default, *args[:5], False, *args[5:], False)
    ),
}


#: The ops that give an extreme and its index.
_EXTREMES: dict[Any, Any] = {
    aten.max.dim: (aten.amax.default, aten.argmax.default),
    aten.min.dim: (aten.amin.default, aten.argmin.default),
}


def _single_result(node: fx.Node) -> tuple[Any, ...] | None:
    """The op and arguments that give what `node` picks from the results of another."""
    source: Any = node.args[0]
    index: Any = node.args[1]
    if len(source.users) == 1 and index == 0 and (attention := as_whole_attention(source)):
        return attention
    if source.kwargs:
        return None
    if source.target in _FIRST_RESULTS and len(source.users) == 1 and index == 0:
        return tuple(_FIRST_RESULTS[source.target](*source.args))
    if source.target in _EXTREMES and value_of(source.args[0]).dtype != torch.bool:
        x, dim, *keepdim = source.args
        return _EXTREMES[source.target][index], x, dim if index else [dim], *keepdim
    if op_name(source) == "unbind":
        return aten.select.int, source.args[0], (*source.args, 0)[1], index
    if op_name(source) in ("split", "split_with_sizes"):
        dim = (*source.args, 0)[2]
        lengths = [part.shape[dim] for part in source.meta["val"][: index + 1]]
        if all(isinstance(length, int) for length in lengths):
            return aten.slice.Tensor, source.args[0], dim, sum(lengths[:-1]), sum(lengths)
    return None


def _is_needless_clone(node: fx.Node) -> bool:
    source: Any = node.args[0]
    places = [(*x.stride(), x.storage_offset()) for x in map(value_of, (node, source))]
    if not statically_known_true(sym_eq(*places)):
        return False
    while len(source.users) == 1 and is_view(source):
        source = source.args[0]
    name = op_name(source)
    return bool(len(source.users) == 1 and name and not source.target._schema.returns[0].alias_info)


def _read_unexpanded(node: fx.Node) -> None:
    """An elementwise op broadcasts by itself, as long as one operand has its whole shape."""
    operands = operands_of(node)
    if any(
        op_name(x) != "expand" and shape_of(value_of(x)) == shape_of(value_of(node))
        for x in operands
    ):
        for operand in operands:
            if op_name(operand) == "expand":
                source = operands_of(operand)[0]
                # A tensor of rank 0 has less say in the result's type.
                if value_of(source).ndim or len({value_of(x).dtype for x in operands}) == 1:
                    node.replace_input_with(operand, source)


_FILLED_LIKE = ("new_full", "new_zeros", "new_ones", "full_like", "zeros_like", "ones_like")


def _detach_constant(node: fx.Node, symbols: Symbols) -> None:
    """A number that takes only its type and its shape from a tensor need not wait for it."""
    value = value_of(node)
    if value.ndim and not (
        value.is_contiguous()
        and all(op_name(user) in SELECTIONS for user in node.users)
        and all(follows_from(size, symbols) for size in shape_of(value))
    ):
        return
    with node.graph.inserting_before(node):
        shape = [compute_size(node.graph, size, symbols) for size in shape_of(value)]
    node.target, node.args = aten.full.default, (shape, given_fill(node))
    node.kwargs = {"dtype": value.dtype, "device": value.device}


def _fold_numbers(node: fx.Node) -> None:
    """A scale such as `torch.tensor(64.0).sqrt()` is a number, though it is made on the CPU."""
    numbers = {operand: number_of(operand) for operand in node.all_input_nodes}
    if not is_tensor(node) or None in numbers.values():
        return
    op: Any = node.target
    with torch._subclasses.fake_tensor.unset_fake_temporarily():
        args, kwargs = fx.node.map_arg(
            (node.args, node.kwargs),
            lambda x: torch.tensor(numbers[x], dtype=value_of(x).dtype, device="cpu"),
        )
        number = op(*args, **kwargs).item()
    node.target, node.args = aten.full.default, ([], number)
    node.kwargs = {"dtype": value_of(node).dtype, "device": value_of(node).device}


def _drop_empty_operands(cat: fx.Node) -> None:
    """A cache of keys starts as an empty tensor."""
    tensors: Any = cat.args[0]
    kept = [x for x in tensors if 0 not in shape_of(value_of(x))]
    # Those that stay must give the same type and strides.
    if (
        kept
        and len(kept) < len(tensors)
        and all(
            value_of(x).dtype == value_of(cat).dtype
            and suggest_memory_format(value_of(x)) == suggest_memory_format(value_of(cat))
            for x in kept
        )
    ):
        cat.update_arg(0, kept)


def _show_repeats(placeholder: fx.Node, symbols: Symbols) -> None:
    """Spells an input with strides of 0 as the `expand` that it is."""
    graph, value, shape = placeholder.graph, value_of(placeholder), shape_of(value_of(placeholder))
    if value.layout != torch.strided or not all(follows_from(n, symbols) and n != 0 for n in shape):
        return
    dims = [dim for dim, size in enumerate(shape) if size != 1 and size_of(value.stride(dim)) == 0]
    users = [user for user in placeholder.users if is_tensor(user)]
    if not dims or all(op_name(x) == "slice" and x.args[1:] == (dims[0], 0, 1) for x in users):
        return

    def apply(op: Any, *args: Any) -> fx.Node:
        node = graph.call_function(op, args)
        with value.fake_mode:  # type: ignore[attr-defined]
            node.meta["val"] = op(*fx.node.map_arg(args, lambda x: x.meta["val"]))
        return node

    with graph.inserting_before(next(x for x in graph.nodes if x.op != "placeholder")):
        node = placeholder
        for dim in dims:
            node = apply(aten.slice.Tensor, node, dim, 0, 1)
        node = apply(aten.expand.default, node, [compute_size(graph, n, symbols) for n in shape])
    for user in users:
        user.replace_input_with(placeholder, node)


def _detach_size(node: fx.Node, symbols: Symbols) -> None:
    """To read the size of a tensor would make it an output of its subgraph."""
    size = size_of(node.meta["val"])
    reads_result = any(x.op != "placeholder" for x in operands_of(node))
    if not (isinstance(size, int) or (reads_result and follows_from(size, symbols))):
        return
    with node.graph.inserting_before(node):
        computed = compute_size(node.graph, size, symbols)
    for user in [user for user in node.users if user.op == "call_function"]:
        user.args, user.kwargs = fx.node.map_arg(
            (user.args, user.kwargs), lambda x: computed if x is node else x
        )


def respell(graph: fx.Graph) -> None:
    """Rewrites a functional ATen graph in place."""
    graph.eliminate_dead_code()
    symbols = find_symbols(graph)
    for node in graph.nodes:
        if node.target is operator.getitem and (call := _single_result(node)):
            node.target, node.args = call[0], call[1:]
        elif isinstance(node.meta.get("val"), torch.SymInt):
            _detach_size(node, symbols)
        elif op_name(node) in ELEMENTWISE:
            _read_unexpanded(node)
            _fold_numbers(node)
        elif op_name(node) in _FILLED_LIKE:
            _detach_constant(node, symbols)
        elif op_name(node) == "cat":
            _drop_empty_operands(node)
        elif node.op == "placeholder" and is_tensor(node):
            _show_repeats(node, symbols)
        elif op_name(node) == "clone" and _is_needless_clone(node):
            node.replace_all_uses_with(node.args[0])
            graph.erase_node(node)
    graph.eliminate_dead_code()
