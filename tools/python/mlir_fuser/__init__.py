"""fuser for PyTorch: `torch.compile(model, backend="fuser")`, and the functions below.

Modules whose names start with an underscore are internal.
"""

import importlib
from typing import TYPE_CHECKING

from . import _native
from ._libraries import add_cuda_libraries
from ._native import Error

if TYPE_CHECKING:
    from ._explain import Explanation, explain
    from ._model_file import export, load
    from ._weights import prepared_bytes, refresh

__all__ = ["Error", "Explanation", "explain", "export", "load", "prepared_bytes", "refresh"]
__version__ = _native.version

_HOMES = {
    "Explanation": "_explain",
    "explain": "_explain",
    "export": "_model_file",
    "load": "_model_file",
    "prepared_bytes": "_weights",
    "refresh": "_weights",
}

add_cuda_libraries()

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Importing PyTorch takes seconds, which the command line does without.
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
