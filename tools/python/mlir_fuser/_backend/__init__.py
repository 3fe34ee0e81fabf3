"""The backend of `torch.compile(model, backend="fuser")`."""

from .compiling import backend
from .instance_norm import silence_under_dynamo

__all__ = ["backend"]

# Dynamo loads a backend before it traces, but calls it only afterwards.
silence_under_dynamo()
