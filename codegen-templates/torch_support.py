import functools
import hashlib
import inspect
import weakref

import torch
from torch.autograd import forward_ad
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.cpp_extension import load_inline

BINDINGS = r"""
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

extern "C" {
struct CUstream_st;
size_t fuser_prepared_bytes();
size_t fuser_prepare_workspace_bytes();
size_t fuser_forward_workspace_bytes(int64_t);
int fuser_prepare(const void *const *, void *, void *, CUstream_st *);
int fuser_forward(const void *const *, void *const *, const void *, void *, int64_t, CUstream_st *);
const char *fuser_error_string(int);
}

using Addresses = std::vector<uintptr_t>;

static std::vector<void *> pointers(const Addresses &addresses) {
  std::vector<void *> result;
  for (uintptr_t address : addresses)
    result.push_back((void *)address);
  return result;
}

static void check(int status) {
  if (status != 0)
    throw std::runtime_error(fuser_error_string(status));
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("prepared_bytes", fuser_prepared_bytes);
  module.def("prepare_workspace_bytes", fuser_prepare_workspace_bytes);
  module.def("forward_workspace_bytes", fuser_forward_workspace_bytes);
  module.def("prepare", [](Addresses params, uintptr_t prepared, uintptr_t workspace,
                           uintptr_t stream) {
    check(fuser_prepare(pointers(params).data(), (void *)prepared, (void *)workspace,
                        (CUstream_st *)stream));
  });
  module.def("forward", [](Addresses inputs, Addresses outputs, uintptr_t prepared,
                           uintptr_t workspace, int64_t rows, uintptr_t stream) {
    check(fuser_forward(pointers(inputs).data(), pointers(outputs).data(), (void *)prepared,
                        (void *)workspace, rows, (CUstream_st *)stream));
  });
}
"""


def check_tensor(name, tensor, dtype, shape):
    if tensor.dtype != dtype:
        raise TypeError(f"{name} is {tensor.dtype}, but this file was exported for {dtype}")
    if tensor.shape != shape:
        raise ValueError(f"{name} has shape {list(tensor.shape)}, but must have {list(shape)}")


def check_compiled_in(name, value, compiled):
    if value != compiled:
        raise ValueError(f"{name} is {value!r}, but this file was exported with {compiled!r}")


def check_mode(module, training):
    if module.training != training:
        mode, flag = ("train", "with") if training else ("eval", "without")
        raise RuntimeError(
            f"{type(module).__name__} was exported in {mode} mode; "
            f"call .{mode}(), or export again {flag} --eval"
        )


def dense(tensor):
    """The kernels read contiguous memory that is aligned to 16 bytes, and no negated view."""
    tensor = tensor.contiguous()
    return tensor.clone() if tensor.data_ptr() % 16 or tensor.is_neg() else tensor


@functools.lru_cache
def resolve(shape, rows):
    """In a shape, -n stands for n times the row count."""
    return tuple(-size * rows if size < 0 else size for size in shape)


def addresses(tensors):
    return [tensor.data_ptr() for tensor in tensors]


class Prepared:
    """What has been computed from one module's parameters."""

    # Fused optimizers change parameters without changing their versions.
    optimizer_steps = 0

    def __init__(self, buffer):
        self.buffer = buffer
        self.ready = torch.cuda.Event()
        self.stamp = self.params = None
        self.streams = {}  # Those that are ordered after `ready`, and may read the buffer.

    def join_current_stream(self, handle):
        stream = torch.cuda.current_stream()
        self.buffer.record_stream(stream)
        self.streams = {**self.streams, handle: stream}

    @classmethod
    def count_optimizer_step(cls, *_):
        cls.optimizer_steps += 1

    @classmethod
    def stamp_of(cls, params):
        """Changes whenever the parameters do. Inference tensors keep no version."""
        if any(map(torch.is_inference, params)):
            return None
        return cls.optimizer_steps, [(id(p), p.data_ptr(), p._version, p.stride()) for p in params]


register_optimizer_step_post_hook(Prepared.count_optimizer_step)


class Kernels:
    """One CUDA program, built on first use."""

    def __init__(self, source, arch, gencode, inputs, params, outputs):
        self.source, self.arch, self.gencode = source, arch, gencode
        self.inputs, self.params, self.outputs = inputs, params, outputs
        self.extension = None
        self.usable_devices = set()
        self.prepared = weakref.WeakKeyDictionary()

    def build(self):
        digest = hashlib.sha256((self.gencode + BINDINGS + self.source).encode()).hexdigest()
        options = {"extra_cuda_cflags": ["-O3", self.gencode]}
        if "cublasLtMatmul" in self.source:
            options["extra_ldflags"] = ["-Wl,--no-as-needed"]  # PyTorch's libraries bring it.
        if "no_implicit_headers" in inspect.signature(load_inline).parameters:
            options["no_implicit_headers"] = True  # They would take a minute to compile.
        self.extension = load_inline(f"fuser_{digest[:16]}", BINDINGS, self.source, **options)

    def check_device(self, device):
        if device.type != "cuda":
            raise ValueError(f"the kernels need tensors on a CUDA device, not on {device}")
        major, minor = torch.cuda.get_device_capability(device)
        arch = 10 * major + minor
        if torch.version.hip or arch < 80:
            raise RuntimeError(
                f"the kernels need an NVIDIA GPU from sm_80 on, and {device} is none"
            )
        if arch < self.arch or (self.arch == 90 and arch != 90):
            raise RuntimeError(
                f"this file was exported for sm_{self.arch}, but {device} is sm_{arch}; "
                f"export it again with --arch sm_{arch}"
            )
        if self.extension is None:
            self.build()
        self.usable_devices.add(device)

    def prepare(self, module, params, device, stream):
        """Returns the prepared buffer, which is filled again only if a parameter has changed."""
        stamp, prepared = Prepared.stamp_of(params), self.prepared.get(module)
        if prepared is not None and prepared.buffer.device != device:
            prepared = None
        if prepared is not None and stamp is not None and prepared.stamp == stamp:
            if stream not in prepared.streams and not torch.cuda.is_current_stream_capturing():
                prepared.ready.wait()
                prepared.join_current_stream(stream)
            return prepared.buffer

        self.check_tensors(self.params, params, 0, device)
        # What a CUDA graph captures does not run now, so it cannot serve later calls.
        keeps = stamp is not None and not torch.cuda.is_current_stream_capturing()
        if prepared is None or not keeps:
            size = self.extension.prepared_bytes()
            prepared = Prepared(torch.empty(size, dtype=torch.uint8, device=device))
        for reader in prepared.streams.values():
            torch.cuda.current_stream().wait_stream(reader)
        size = self.extension.prepare_workspace_bytes()
        workspace = torch.empty(size, dtype=torch.uint8, device=device)
        sources = [dense(param) for param in params]
        self.extension.prepare(
            addresses(sources), prepared.buffer.data_ptr(), workspace.data_ptr(), stream
        )
        if keeps:
            prepared.ready.record()
            # While the parameters and their memory live, no others can have their stamp.
            prepared.params = [(param, param.detach()) for param in params]
            prepared.streams = {}
            prepared.join_current_stream(stream)
            prepared.stamp = stamp
            self.prepared[module] = prepared
        return prepared.buffer

    def check_tensors(self, specs, tensors, rows, device):
        for index, (name, dtype, shape) in enumerate(specs):
            check_tensor(name, tensors[index], dtype, resolve(shape, rows))
            if tensors[index].device != device:
                raise ValueError(f"{name} is on {tensors[index].device}, but must be on {device}")

    def __call__(self, module, rows, inputs, params):
        device = inputs[0].device
        self.check_tensors(self.inputs, inputs, rows, device)
        if device not in self.usable_devices:
            self.check_device(device)
        if device.index != torch.cuda.current_device():
            with torch.cuda.device(device):
                return self(module, rows, inputs, params)

        # torch.cuda.current_stream() takes longer than some of these programs do.
        stream = torch._C._cuda_getCurrentRawStream(device.index)
        prepared = self.prepare(module, params, device, stream)
        inputs = [dense(tensor) for tensor in inputs]
        outputs = [
            torch.empty(resolve(shape, rows), dtype=dtype, device=device)
            for _, dtype, shape in self.outputs
        ]
        size = self.extension.forward_workspace_bytes(rows)
        workspace = torch.empty(size, dtype=torch.uint8, device=device) if size else prepared
        self.extension.forward(
            addresses(inputs),
            addresses(outputs),
            prepared.data_ptr(),
            workspace.data_ptr(),
            rows,
            stream,
        )
        return outputs


class ForwardOnly(torch.autograd.Function):
    @staticmethod
    def forward(ctx, run, *tensors):
        return tuple(run())

    @staticmethod
    def backward(ctx, *gradients):
        raise RuntimeError("ModelNew has no backward: its kernels were exported for inference")


def forward_only(run, module, *inputs):
    """Calls `run` without gradients, and makes `backward` through its results raise."""
    # Forward-mode differentiation goes on under no_grad.
    if not torch.is_grad_enabled() and forward_ad._current_level < 0:
        return run(*inputs)
    return ForwardOnly.apply(lambda: run(*inputs), *inputs, *module.parameters())
