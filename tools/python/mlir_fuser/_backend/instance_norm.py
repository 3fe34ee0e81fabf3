"""Keeps a needless warning of `nn.InstanceNorm` from breaking Dynamo's graph.

It warns if its unused number of features is wrong. Dynamo has no setting for one warning:
`reorderable_logging_functions` refuses its `stacklevel`, `ignore_logging_functions` would drop
every warning under every backend, and `substitute_in_graph` does not reach a module's `forward`.
"""

import types
import warnings

import torch


def _warn(message: str, category: type[Warning] | None = None, stacklevel: int = 1) -> None:
    if not torch.compiler.is_dynamo_compiling():
        warnings.warn(message, category, stacklevel + 1)


def silence_under_dynamo() -> None:
    """Eager calls still warn."""
    vars(torch.nn.modules.instancenorm)["warnings"] = types.SimpleNamespace(warn=_warn)
