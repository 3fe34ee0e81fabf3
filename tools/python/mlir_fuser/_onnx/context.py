"""What an operator of ONNX is converted with.

An operand is a `Value` of the model, or an array that is known now. An array of objects holds
sizes, of which some are open.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations, zip_longest
from typing import Any, TypeAlias

import numpy as np
import sympy
import torch
from numpy.typing import NDArray
from onnx import helper

from .._graph.shapes import Shape, Size, broadcast_shapes, is_static
from .._runtime.dtypes import NUMPY_DTYPES, name_in_numpy
from .._translate import handlers
from .._translate.builder import Builder, MixesRows, Tensor, Unsupported, Value
from .._translate.handlers import require

Array: TypeAlias = NDArray[Any]
Operand: TypeAlias = Value | Array
Converter: TypeAlias = Callable[..., Any]

#: By operator. Each takes a `Context`, the inputs, and the attributes as keywords.
CONVERTERS: dict[str, Converter] = {}
#: The same on small known operands, without the context. None leaves it to the converter.
FOLDERS: dict[str, Converter] = {}

#: The elements of a table of indices or weights that a converter may make.
MAX_TABLE = 2**24
#: The numbers of a spelled GELU, which an exporter rounds to f32. The rules know it by them.
_UNROUNDED = {
    float(np.float32(number)): number
    for number in (math.sqrt(2), math.sqrt(0.5), math.sqrt(2 / math.pi), 0.044715)
}


def converts(name: str) -> Callable[[Converter], Converter]:
    return lambda converter: CONVERTERS.setdefault(name, converter)


def folds(name: str) -> Callable[[Converter], Converter]:
    return lambda folder: FOLDERS.setdefault(name, folder)


class SameSizes(Exception):
    """Two sizes of the inputs have different names, but must be equal."""

    def __init__(self, kept: str, dropped: str) -> None:
        self.kept, self.dropped = kept, dropped


class Indivisible(MixesRows):
    """A quotient of sizes that need not be whole."""

    def __init__(self, reason: str, quotient: Size) -> None:
        super().__init__(reason)
        self.quotient = quotient


def to_dtype(dtype: np.dtype[Any]) -> torch.dtype:
    name = "int64" if dtype.hasobject else dtype.name
    require(name in NUMPY_DTYPES, f"the type {name} is not supported")
    return NUMPY_DTYPES[name]


def dtype_of(x: Operand) -> torch.dtype:
    return x.tensor.dtype if isinstance(x, Value) else to_dtype(x.dtype)


def element_type_of(x: Operand) -> int:
    """As ONNX numbers it."""
    return helper.np_dtype_to_tensor_dtype(np.dtype(name_in_numpy(dtype_of(x))))


def simplify(size: Any) -> Size:
    return size if isinstance(size, sympy.Expr) and not size.is_Integer else int(size)


def is_whole(size: Size) -> bool:
    """Whether it is at all values of the open sizes."""
    return bool(sympy.denom(sympy.together(size)) == 1)


def pack_sizes(sizes: Any) -> Array:
    """An array of i64 if no size is open."""
    array = np.asarray(sizes, object)
    items = tuple(map(simplify, array.flat))
    return np.array(items, np.int64 if is_static(items) else object).reshape(array.shape)


def settle(x: Any) -> Array:
    """A part or a join of sizes may have none left that is open."""
    array = np.asarray(x)
    return pack_sizes(array) if array.dtype.hasobject else array


def known(x: Any, name: str) -> list[Any]:
    """The elements of an attribute, or of an input that is known now."""
    require(not isinstance(x, Value), f"`{name}` must be a constant, or follow from shapes")
    return [] if x is None else np.ravel(x).tolist()


def fixed(x: Any, name: str) -> list[Any]:
    items = known(x, name)
    if any(isinstance(item, sympy.Basic) for item in items):
        raise MixesRows(f"`{name}` depends on an open size")
    return items


def wrap_axis(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"the axis {axis} is not within the rank, {rank}")
    return axis % rank


def wrap_axes(axes: Any, rank: int) -> list[int]:
    return [wrap_axis(axis, rank) for axis in fixed(axes, "axes")]


def static_size(x: Operand, axis: int) -> int:
    size = x.shape[axis]
    if not isinstance(size, int):
        raise MixesRows(f"it needs the size of the axis {axis}, which is open")
    return size


def replace_size(shape: Shape, axis: int, *sizes: Size) -> Shape:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


class Context:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.opset = 0
        #: The data of the model's parameters.
        self.weights: dict[str, Array] = {}
        #: By identity, the arrays that the file has named, and those that have been declared.
        self.names: dict[int, tuple[Array, str]] = {}
        self._params: dict[int, tuple[Array, Value]] = {}

    def value(self, x: Operand) -> Value:
        """Makes a known array a parameter."""
        if isinstance(x, Value):
            return x
        if x.dtype.hasobject:
            parts = [self._count(size).view((1,)) for size in x.flat]
            return self.emit("cat", tensors=parts, dim=0).view(x.shape)
        if id(x) not in self._params:
            _, name = self.names.get(id(x), (x, f"constant{len(self._params)}"))
            param = self.builder.add_param(name, to_dtype(x.dtype), x.shape)
            self._params[id(x)], self.weights[param.tensor.name] = (x, param), x
        return self._params[id(x)][1]

    def _count(self, size: Size) -> Value:
        """An open size as data is one more than the last place along it."""
        if isinstance(size, int):
            return self.value(np.array(size, np.int64))
        if size.is_Add:
            first, rest = (self._count(simplify(part)) for part in size.as_two_terms())
            return self.combine("add", input=first, other=rest)
        factor, size = size.as_coeff_Mul()
        last = self.emit("select", input=self.arange(size), dim=0, index=-1)
        return self.combine(
            "mul", input=self.combine("add", input=last, other=1), other=int(factor)
        )

    def number(self, x: Operand | None) -> Any:
        """What all elements of `x` are, if a model file can spell it, or else None."""
        if isinstance(x, Value):
            x = self.weights.get(self.builder.unexpand(x).tensor.name)
        if x is None or x.size != 1 or x.dtype.hasobject:
            return None
        number = x.item()
        is_spelled = abs(number) < 2**53 if isinstance(number, int) else not math.isnan(number)
        return _UNROUNDED.get(number, number) if is_spelled else None

    def emit(self, op: str, **keys: Any) -> Value:
        """Adds an op of the model format. Its operands keep their shapes."""

        def fetch(key: Any) -> Any:
            if isinstance(key, list):
                return [*map(fetch, key)]
            if isinstance(key, Value | np.ndarray):
                return self.builder.fetch_in_shape(self.value(key))
            return key

        result: Tensor = self.builder.emit(op, **{name: fetch(key) for name, key in keys.items()})
        shape = result.layout or ()
        self.builder.learn_sizes(result, shape)
        return Value(result, shape)

    def agree(self, first: Size, second: Size) -> None:
        """Notes that two sizes must be equal. The op itself refuses them if they cannot be."""
        if first != second and all(size in self.builder.sizes for size in (first, second)):
            raise SameSizes(str(first), str(second))

    def agree_to_cancel(self, quotient: Size) -> None:
        """A size over another in the same dimension of an input is taken to be 1."""
        above, below = (part.free_symbols for part in sympy.fraction(sympy.together(quotient)))
        for sizes in zip_longest(*(x.layout or () for x in self.builder.inputs)):
            for first, second in combinations(sizes, 2):
                if {first, second} & above and {first, second} & below:
                    self.agree(first, second)

    def agree_to_broadcast(self, shapes: Sequence[Shape]) -> Shape:
        whole = broadcast_shapes(shapes)
        for shape in shapes:
            for size, wanted in zip(reversed(shape), reversed(whole), strict=False):
                self.agree(wanted, size)
                if size not in (1, wanted):
                    kind = Unsupported if is_static((size, wanted)) else MixesRows
                    raise kind(f"the shapes {list(shape)} and {list(whole)} do not broadcast")
        return whole

    def combine(self, op: str, **keys: Any) -> Value:
        """Applies an elementwise op. Operands that are one number become that, if it can."""
        operands = {key: x for key, x in keys.items() if isinstance(x, Value | np.ndarray)}
        shape = self.agree_to_broadcast([x.shape for x in operands.values()])
        # One operand gives the type, and a condition is no number.
        typed = [key for key in operands if key != "condition"]
        numbers = {key: self.number(operands[key]) for key in typed}
        if op.startswith("logical"):
            numbers = {}
        elif typed and None not in numbers.values():
            del numbers[typed[0]]
        for key, x in operands.items():
            keys[key] = self.value(x) if numbers.get(key) is None else numbers[key]
        return self.expand(handlers.combine(self.builder, op, **keys), shape)

    def expand(self, x: Operand, shape: Sequence[Size]) -> Value:
        return self.builder.expand(self.value(x), tuple(shape))

    def view(self, x: Operand, shape: Sequence[Size]) -> Value:
        return self.value(x).view(shape)

    def cast(self, x: Operand, dtype: torch.dtype) -> Value:
        source = self.builder.unexpand(self.value(x))
        return self.expand(self.builder.cast(source, dtype), x.shape)

    def fill(self, number: Any, dtype: torch.dtype, shape: Sequence[Size]) -> Value:
        wide = np.float32 if dtype.is_floating_point else np.int64
        return self.expand(self.cast(np.array(number, wide), dtype), shape)

    def permute(self, x: Operand, dims: Sequence[int]) -> Value:
        return handlers.permute(self.builder, self.value(x), dims)

    def arange(self, length: Size) -> Value:
        return handlers.count_to(self.builder, length)

    def places(self, length: Size, axis: int, rank: int) -> Value:
        """The indices along one axis of a tensor."""
        return self.arange(length).view(replace_size((1,) * rank, axis, length))

    def take(self, x: Operand, axis: int, indices: Operand) -> Value:
        return self.emit("index", input=x, indices=[indices], dims=[axis])

    def flip(self, x: Operand, axis: int) -> Value:
        return self.take(x, axis, self.combine("sub", input=-1, other=self.arange(x.shape[axis])))
