"""Writes a file whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields where to write, so that a file at `path` changes only if the block succeeds."""
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device is written through.
        return
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        yield Path(folder, "new")
        Path(folder, "new").replace(target)
