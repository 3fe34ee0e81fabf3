"""Merges the leading sizes of PyTorch's shapes into one row count.

One program then serves any batch and any number of tokens, even if it was made for a graph in
which Dynamo had fixed them. A *span* is a run of a tensor's dimensions that together hold a
multiple of the row count. A *layout* is the shape that a tensor has in the model.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeAlias

import sympy

from .._graph.shapes import Shape, Size, is_static

Layout: TypeAlias = tuple[Size, ...]

ROWS = sympy.Symbol("rows")


def divide(size: Size, rows: Size) -> int | None:
    """Returns the quotient if it is the same whole number for all sizes."""
    quotient = sympy.sympify(size) / rows
    if not quotient.is_Number:
        quotient = sympy.cancel(quotient)
    return int(quotient) if quotient.is_Integer else None


def count_ahead(layout: Layout) -> int:
    """The product of the sizes ahead of the open one."""
    return math.prod(takewhile(lambda size: isinstance(size, int), layout))


@dataclass(frozen=True)
class Span:
    start: int
    stop: int
    multiple: int

    @property
    def dims(self) -> range:
        return range(self.start, self.stop)

    def merge(self, shape: Shape, size: int | None = None) -> Layout:
        """The layout of `shape`, with `size` in the place of the open size if given."""
        return (*shape[: self.start], size or self.multiple * ROWS, *shape[self.stop :])

    def locate(self, dim: int) -> int:
        """The layout's dimension that holds the shape's `dim`."""
        if dim < self.start:
            return dim
        return self.start if dim < self.stop else dim - len(self.dims) + 1


def merge(shape: Shape, span: Span | None) -> Layout:
    return span.merge(shape) if span else shape


def _spans(shape: Shape, rows: Size) -> Iterator[Span]:
    for start in range(len(shape) + 1):
        for stop in range(start, len(shape) + 1):
            if is_static(shape[:start] + shape[stop:]) and (
                multiple := divide(math.prod(shape[start:stop]), rows)
            ):
                yield Span(start, stop, multiple)


def find_span(
    shape: Shape,
    rows: Size,
    ahead: int | None,
    apart: Collection[int] = (),
    reduced: Collection[int] = (),
) -> Span | None:
    """Returns a span that has none of the dimensions `apart`, and only `reduced` ones or none.

    Where sizes vary, they show where the rows are. Where none does, the rows are taken to stay
    behind `ahead` elements, if that is known. A wrong guess is still right at this row count.
    """

    def fits(span: Span) -> bool:
        return (
            not any(dim in apart for dim in span.dims)
            and len({dim in reduced for dim in span.dims}) < 2
            and (not isinstance(rows, int) or ahead in (None, math.prod(shape[: span.start])))
        )

    def rank(span: Span) -> tuple[int, ...]:
        # The longest span gives one layout whether or not the batch or the tokens are 1.
        return span.multiple, not span.dims, span.stop == len(shape), span.start, -span.stop

    return min(filter(fits, _spans(shape, rows)), key=rank, default=None)
