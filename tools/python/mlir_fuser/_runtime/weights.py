"""What users can ask of prepared weights."""

import torch

from .tracker import TRACKER_LOCK, PreparedBuffer, find_prepared


def _find_prepared(model: torch.nn.Module | None) -> list[PreparedBuffer]:
    return find_prepared(None if model is None else [*model.parameters(), *model.buffers()])


def refresh(model: torch.nn.Module | None = None) -> None:
    """Makes the next call of `model`, or of any model, prepare its weights again.

    Call it after a write of a few elements that PyTorch knows nothing of, or between the replays
    of a CUDA graph. The next replay prepares too.
    """
    with TRACKER_LOCK:
        for buffer in _find_prepared(model):
            for watch in buffer.watches:
                watch.writes += 1
            buffer.join_current_stream()
            buffer.stamp.zero_()


def prepared_bytes(model: torch.nn.Module | None = None) -> int:
    """Returns the memory that the prepared weights of `model`, or of all models, take now."""
    return sum(buffer.memory.nbytes for buffer in _find_prepared(model))
