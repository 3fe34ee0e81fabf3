"""The arguments on which a model is traced."""

from typing import Any

import torch


def as_tuple(args: Any) -> tuple[Any, ...]:
    return (args,) if isinstance(args, torch.Tensor) else tuple(args)
