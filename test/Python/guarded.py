"""Runs a model's guard through the CUDA driver alone, which may be the emulator's.

Usage: guarded.py MODEL.json PRECISION ARCH. The model's tensors are f32 or f16.
"""

import ctypes
import sys
from pathlib import Path

import _native  # The package would choose PyTorch's NVRTC over the emulator's.
import numpy as np

STAMP_BYTES = 512
DTYPES = {"f32": np.float32, "f16": np.float16}
driver, random = ctypes.CDLL("libcuda.so.1"), np.random.default_rng(0)


class Buffer:
    def __init__(self, array):
        self.array, self.pointer = array, ctypes.c_void_p()
        size = ctypes.c_size_t(max(array.nbytes, 1))
        assert driver.cuMemAlloc_v2(ctypes.byref(self.pointer), size) == 0
        self.upload()

    def upload(self):
        size = ctypes.c_size_t(self.array.nbytes)
        assert driver.cuMemcpyHtoD_v2(self.pointer, self.array.ctypes, size) == 0

    def download(self):
        size = ctypes.c_size_t(self.array.nbytes)
        assert driver.cuMemcpyDtoH_v2(self.array.ctypes, self.pointer, size) == 0
        return self.array


def draw(spec):
    return Buffer(random.uniform(-1, 1, spec.layout).astype(DTYPES[spec.dtype]))


def blank(size, zeros):
    """NaN, but for some zeros at the start."""
    return Buffer(np.where(np.arange(size) < zeros, 0, 255).astype(np.uint8))


def on_device(buffers):
    return [buffer.pointer.value for buffer in buffers]


def on_host(arrays):
    return [array.ctypes.data for array in arrays]


path, precision, arch = sys.argv[1:]
model = _native.compile(
    Path(path).read_bytes(), path, {}, [], _native.Precision[precision], arch, 4, [], ""
)
executable = model.load()
inputs, params, outputs = ([*map(draw, x)] for x in (model.inputs, model.params, model.outputs))
stored = [blank(size, STAMP_BYTES) for _, _, size in model.stored_results]
state, workspace = blank(STAMP_BYTES, STAMP_BYTES), blank(model.workspace_bytes([]), 0)


def count_tickets():
    return int(state.download().view(np.uint64)[1])


def prepares():
    """Calls the model, compares it with the interpreter, and says whether the guard prepared."""
    before = count_tickets()
    sources = on_device(inputs + params + stored)
    executable.forward(sources, on_device(outputs), *on_device([state, workspace]), [], 0)

    values = on_host(param.array for param in params)
    kept = [np.empty(size, np.uint8) for _, _, size in model.interpreted_results()]
    wanted = [np.empty_like(output.array) for output in outputs]
    model.interpret_prepare(values, on_host(kept))
    model.interpret_forward(
        on_host(x.array for x in inputs), values, on_host(kept), on_host(wanted), []
    )
    for output, right in zip(outputs, wanted, strict=True):
        allowed = 1e-5 if right.dtype == np.float32 and precision != "tf32" else 5e-3
        np.testing.assert_allclose(output.download(), right, 0, allowed * abs(right).max())
    return count_tickets() > before


assert [prepares(), prepares()] == [True, False]

tracked = sorted({index for _, indices, _ in model.stored_results for index in indices})
for param in [params[index] for index in dict.fromkeys([tracked[0], tracked[-1]])]:
    matrix = param.array.reshape(-1, param.array.shape[-1])
    for line in matrix[random.integers(len(matrix))], matrix.T[random.integers(len(matrix.T))]:
        line += 0.5
        param.upload()
        assert prepares()
assert not prepares()

stored[-1].array[:STAMP_BYTES] = 0
stored[-1].upload()
assert [prepares(), prepares()] == [True, False]
print("followed", len(tracked), "of", len(params), "parameters")
