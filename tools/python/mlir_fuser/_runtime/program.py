"""A compiled model that takes and gives PyTorch's tensors."""

import ctypes
import functools
import json
import math
import threading
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .devices import find_gpu_obstacle
from .dtypes import DTYPES
from .tracker import PreparedSet, WeightTracker, dense_addresses


@dataclass(frozen=True)
class Options:
    precision: str = "fp32"
    disabled_rules: tuple[str, ...] = ()
    dump_dir: str = ""
    #: What to compile for where the tensors are on the CPU. None is the GPU that is present.
    arch: str | None = "sm_90"
    #: That of convolutions, if they follow cuDNN's flag and not `precision`.
    cudnn_precision: str | None = None

    def __post_init__(self) -> None:
        if self.precision not in _native.Precision.__members__:
            raise ValueError(f"precision must be fp32, tf32 or ieee, not {self.precision!r}")

    def with_precision(self, precision: str | None) -> "Options":
        """With None, products and convolutions each get what PyTorch's flags allow now."""
        if precision:
            return replace(self, precision=precision, cudnn_precision=None)
        for_products = "tf32" if torch.backends.cuda.matmul.fp32_precision == "tf32" else "fp32"
        return replace(self, precision=for_products, cudnn_precision=read_cudnn_flag())


def read_cudnn_flag() -> str:
    """The older `allow_tf32` sets this flag too."""
    cudnn: Any = torch.backends.cudnn
    return "tf32" if cudnn.enabled and cudnn.conv.fp32_precision == "tf32" else "fp32"


@dataclass(frozen=True)
class Source:
    """A model file, and how to compile it."""

    text: bytes
    file_name: str
    sizes: tuple[tuple[str, int], ...] = ()
    dynamic: tuple[str, ...] = ()
    options: Options = field(default_factory=Options)

    def compile(self, *settings: Any) -> _native.Model:
        return _native.compile(
            self.text, self.file_name, dict(self.sizes), list(self.dynamic), *settings
        )


@dataclass(frozen=True)
class BuiltSource:
    """A model that was built op by op, and how to compile it."""

    model: _native.ModelBuilder = field(compare=False, repr=False)
    #: Its open sizes, with their hints.
    sizes: tuple[tuple[str, int], ...] = field(compare=False, repr=False)
    #: The rest of it as a model file, in the same way in every process.
    meaning: str
    options: Options

    def compile(self, *settings: Any) -> _native.Model:
        return _native.compile_built(self.model, *settings)

    def rewrite(self, options: Options) -> Source:
        """A built model compiles only once. This is the same model, for other options."""
        text = json.dumps({"sizes": dict(self.sizes)} | json.loads(self.meaning))
        return Source(text.encode(), "subgraph", (), tuple(dict(self.sizes)), options)


def resolve_sizes(layout: Sequence[int | tuple[int, ...]], sizes: Sequence[Any]) -> tuple[Any, ...]:
    """The shape of a program's tensor, given the program's open sizes."""
    return tuple(
        size if isinstance(size, int) else size[0] * math.prod(sizes[i] for i in size[1:])
        for size in layout
    )


class Program:
    """Runs a model on the CPU, in the interpreter."""

    def __init__(
        self, model: _native.Model, source: Source | BuiltSource, device: torch.device
    ) -> None:
        self.model, self.source, self.device = model, source, device
        self.output_dtypes = [DTYPES[output.dtype] for output in model.outputs]
        self._gpu = device.index if device.type == "cuda" else None
        self.tracker = WeightTracker(self._describe_results())

    def _describe_results(self) -> list[tuple[str, list[int], int]]:
        return self.model.interpreted_results()

    def _get_stream(self) -> int:
        return 0

    def follow_cudnn_flag(self) -> "Program":
        """This program, or its twin if the flag has changed. Dynamo has no guard on that flag."""
        compiled_for = self.source.options.cudnn_precision
        return self if compiled_for is None or compiled_for == read_cudnn_flag() else self._twin

    @functools.cached_property
    def _twin(self) -> "Program":
        assert isinstance(self.source, BuiltSource)
        options = replace(self.source.options, cudnn_precision=read_cudnn_flag())
        return get_program(self.source.rewrite(options), self.device)

    def follow(self, owner: object, params: Sequence[Tensor]) -> PreparedSet:
        """Makes the guard of the next run see what PyTorch has written to `params`."""
        return self.tracker.get(owner, params, self.device, self._get_stream())

    def run(
        self,
        owner: object,
        inputs: Sequence[Tensor],
        params: Sequence[Tensor],
        sizes: Sequence[int],
        shapes: Sequence[Sequence[int]],
        live: bool,
    ) -> list[Tensor]:
        """Returns new tensors of `shapes`. The arguments must fit the model and the device.

        Unless `live`, what is prepared is kept while `owner` lives.
        """
        if self._gpu is not None and torch._C._cuda_getDevice() != self._gpu:
            with torch.cuda.device(self.device):
                return self.run(owner, inputs, params, sizes, shapes, live)

        stream = self._get_stream()
        prepared = self.tracker.get(None if live else owner, params, self.device, stream)
        copies: list[Tensor] = []
        outputs = [
            torch.empty(shape, dtype=dtype, device=self.device)
            for shape, dtype in zip(shapes, self.output_dtypes, strict=True)
        ]
        self._forward(
            dense_addresses(inputs, copies),
            prepared.params or dense_addresses(params, copies),
            prepared,
            [output.data_ptr() for output in outputs],
            sizes,
            stream,
        )
        return outputs

    def _guard(self, params: list[int], prepared: PreparedSet) -> None:
        """Does what the guard kernel does, but it has the time to hash every element."""
        specs = self.model.params
        hashes = {index: _hash(params[index], specs[index]) for index in self.tracker.tracked}
        stamps = [(ctypes.c_int64 * 1).from_address(address) for address in prepared.results]
        wanted = [hash(tuple(hashes[i] for i in of)) | 1 for _, of, _ in self.tracker.results]
        if [stamp[0] for stamp in stamps] != wanted:
            self._prepare(params, prepared)
            for stamp, value in zip(stamps, wanted, strict=True):
                stamp[0] = value

    def _prepare(self, params: list[int], prepared: PreparedSet) -> None:
        self.model.interpret_prepare(params, prepared.results)

    def _forward(
        self,
        inputs: list[int],
        params: list[int],
        prepared: PreparedSet,
        outputs: list[int],
        sizes: Sequence[int],
        stream: int,
    ) -> None:
        self._guard(params, prepared)
        self.model.interpret_forward(inputs, params, prepared.results, outputs, sizes)


def _hash(address: int, spec: _native.TensorSpec) -> int:
    size = math.prod(resolve_sizes(spec.layout, ())) * DTYPES[spec.dtype].itemsize
    return zlib.crc32((ctypes.c_char * size).from_address(address))


class CudaProgram(Program):
    """Runs a model on one GPU's current stream, in memory from PyTorch's allocator."""

    _executable: _native.Executable | None = None

    def _describe_results(self) -> list[tuple[str, list[int], int]]:
        return self.model.stored_results

    def _get_stream(self) -> int:
        return torch._C._cuda_getCurrentRawStream(self.device.index)

    def _forward(
        self,
        inputs: list[int],
        params: list[int],
        prepared: PreparedSet,
        outputs: list[int],
        sizes: Sequence[int],
        stream: int,
    ) -> None:
        if self._executable is None:
            self._executable = self.model.load()
        size = self.model.workspace_bytes(sizes)
        workspace = torch.empty(size, dtype=torch.uint8, device=self.device) if size else None
        self._executable.forward(
            inputs + params + prepared.results,
            outputs,
            prepared.state,
            0 if workspace is None else workspace.data_ptr(),
            sizes,
            stream,
        )


_programs: dict[tuple[Source | BuiltSource, torch.device], Program] = {}
_programs_lock = threading.Lock()


def get_program(source: Source | BuiltSource, device: torch.device) -> Program:
    """Like models share one program, which is tuned for the first sizes seen."""
    with _programs_lock:
        if program := _programs.get((source, device)):
            return program
        if obstacle := find_gpu_obstacle(device):
            raise _native.Error(obstacle)
        options = source.options
        arch, multiprocessors = options.arch, None
        if device.type == "cuda":
            gpu = torch.cuda.get_device_properties(device)
            arch, multiprocessors = f"sm_{gpu.major}{gpu.minor}", gpu.multi_processor_count
        model = source.compile(
            _native.Precision[options.precision],
            arch,
            multiprocessors,
            list(options.disabled_rules),
            options.dump_dir,
            _native.Precision[options.cudnn_precision or options.precision],
        )
        kind = CudaProgram if device.type == "cuda" else Program
        program = _programs[source, device] = kind(model, source, device)
        return program
