"""A compiled model that takes and gives PyTorch's tensors."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from . import _native
from ._builder import DTYPES
from ._devices import find_gpu_obstacle
from ._weights import Entry, WeightCache

_ALIGNMENT = 16


@dataclass(frozen=True)
class Options:
    precision: str = "fp32"
    disabled_rules: tuple[str, ...] = ()
    dump_dir: str = ""
    #: What to compile for where the tensors are on the CPU. None is the GPU that is present.
    arch: str | None = "sm_90"

    def __post_init__(self) -> None:
        if self.precision not in _native.Precision.__members__:
            raise ValueError(f"precision must be fp32, tf32 or ieee, not {self.precision!r}")


@dataclass(frozen=True)
class Source:
    """A model file, and how to compile it."""

    text: bytes
    file_name: str
    sizes: tuple[tuple[str, int], ...] = ()
    dynamic: str = ""
    options: Options = field(default_factory=Options)


def default_precision() -> str:
    """What `torch.set_float32_matmul_precision` or the newer flags have asked for."""
    return "tf32" if torch.backends.cuda.matmul.fp32_precision == "tf32" else "fp32"


def _dense(tensor: Tensor) -> Tensor:
    """Aligned, contiguous memory that holds the values. A negated view's does not."""
    tensor = tensor.contiguous()
    return tensor.clone() if tensor.data_ptr() % _ALIGNMENT or tensor.is_neg() else tensor


def _addresses(tensors: Sequence[Tensor]) -> list[int]:
    return [tensor.data_ptr() for tensor in tensors]


class Program:
    """Runs a model on the CPU, in the interpreter."""

    def __init__(self, model: _native.Model, source: Source, device: torch.device) -> None:
        self.model, self.source, self.device = model, source, device
        self.output_dtypes = [DTYPES[output.dtype] for output in model.outputs]
        self._weights = WeightCache(self._prepare)

    def _prepare(self, params: Sequence[Tensor], entry: Entry) -> None:
        sources = [_dense(param.detach()) for param in params]
        entry.prepared = self.model.interpret_prepare(_addresses(sources))

    def run(
        self,
        inputs: Sequence[Tensor],
        params: Sequence[Tensor],
        rows: int,
        shapes: Sequence[Sequence[int]],
        live: bool,
    ) -> list[Tensor]:
        """Returns new tensors of `shapes`. The arguments must fit the model and the device."""
        entry = self._weights.get(params, live)
        inputs = [_dense(tensor) for tensor in inputs]
        outputs = [
            torch.empty(shape, dtype=dtype, device=self.device)
            for shape, dtype in zip(shapes, self.output_dtypes, strict=True)
        ]
        self._forward(_addresses(inputs), _addresses(outputs), entry, rows)
        return outputs

    def _forward(self, inputs: list[int], outputs: list[int], entry: Entry, rows: int) -> None:
        self.model.interpret_forward(inputs, outputs, entry.prepared, rows)


class CudaProgram(Program):
    """Runs a model on one GPU's current stream, in memory from PyTorch's allocator."""

    def __init__(self, model: _native.Model, source: Source, device: torch.device) -> None:
        super().__init__(model, source, device)
        self._weights.can_keep = lambda: not torch.cuda.is_current_stream_capturing()
        self._index = device.index
        self._executable: _native.Executable | None = None

    def _load(self) -> _native.Executable:
        if self._executable is None:
            self._executable = self.model.load()
        return self._executable

    def _allocate(self, size: int) -> Tensor:
        return torch.empty(size, dtype=torch.uint8, device=self.device)

    def _prepare(self, params: Sequence[Tensor], entry: Entry) -> None:
        with torch.cuda.device(self._index):
            stream = torch.cuda.current_stream()
            # The buffer stays where it is, since a CUDA graph may hold its address.
            if entry.prepared is None:
                entry.prepared = self._allocate(self.model.prepared_bytes)
            else:
                # Other streams may still read it, in calls that did not wait for this one.
                for other in entry.streams.values():
                    stream.wait_stream(other)
                entry.prepared.record_stream(stream)
            sources = [_dense(param.detach()) for param in params]
            workspace = self._allocate(self.model.prepare_workspace_bytes)
            self._load().prepare(
                _addresses(sources),
                entry.prepared.data_ptr(),
                workspace.data_ptr(),
                stream.cuda_stream,
            )
            entry.streams = {stream.cuda_stream: stream}
            if not torch.cuda.is_current_stream_capturing():
                entry.ready = stream.record_event()

    def _forward(self, inputs: list[int], outputs: list[int], entry: Entry, rows: int) -> None:
        if torch._C._cuda_getDevice() != self._index:
            with torch.cuda.device(self._index):
                return self._forward(inputs, outputs, entry, rows)

        handle = torch._C._cuda_getCurrentRawStream(self._index)
        # A capture cannot wait for work outside it, and `torch.cuda.graph` has waited already.
        if handle not in entry.streams and not torch.cuda.is_current_stream_capturing():
            stream = torch.cuda.current_stream()
            stream.wait_event(entry.ready)
            entry.prepared.record_stream(stream)
            entry.streams = entry.streams | {handle: stream}
        size = self.model.forward_workspace_bytes(rows)
        workspace = self._allocate(size) if size else None
        self._load().forward(
            inputs,
            outputs,
            entry.prepared.data_ptr(),
            0 if workspace is None else workspace.data_ptr(),
            rows,
            handle,
        )


_programs: dict[tuple[Source, torch.device], Program] = {}
_programs_lock = threading.Lock()


def get_program(source: Source, device: torch.device, rows_hint: int | None = None) -> Program:
    """Like models share one program, which is tuned for the first row count seen."""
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
        hint = {source.dynamic: rows_hint} if source.dynamic and rows_hint else {}
        model = _native.compile(
            source.text,
            source.file_name,
            dict(source.sizes) | hint,
            source.dynamic,
            _native.Precision[options.precision],
            arch,
            multiprocessors,
            list(options.disabled_rules),
            options.dump_dir,
        )
        kind = CudaProgram if device.type == "cuda" else Program
        program = _programs[source, device] = kind(model, source, device)
        return program
