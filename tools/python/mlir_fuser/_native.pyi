"""The compiler and the runtime. Tensors are addresses of contiguous memory."""

import enum
from collections.abc import Mapping, Sequence

version: str
oldest_arch: int

class Error(RuntimeError): ...

class Precision(enum.Enum):
    fp32 = 0
    tf32 = 1
    ieee = 2

class TensorSpec:
    name: str
    dtype: str
    layout: list[int]

class ArgumentSpec(TensorSpec):
    range: tuple[float, float]

class Executable:
    def forward(
        self,
        inputs: Sequence[int],
        outputs: Sequence[int],
        state: int,
        workspace: int,
        rows: int,
        stream: int,
        /,
    ) -> None: ...

class Model:
    inputs: list[ArgumentSpec]
    params: list[ArgumentSpec]
    outputs: list[TensorSpec]
    #: For each: its formula, its parameters and its size. See TrackedProgram.h.
    stored_results: list[tuple[str, list[int], int]]
    def workspace_bytes(self, rows: int, /) -> int: ...
    def explain(self) -> str: ...
    def torch_kernels(self, variable: str, /) -> str: ...
    def compile_kernels(self) -> None: ...
    def load(self) -> Executable: ...
    def interpreted_results(self) -> list[tuple[str, list[int], int]]: ...
    def interpret_prepare(self, params: Sequence[int], stored: Sequence[int], /) -> None: ...
    def interpret_forward(
        self,
        inputs: Sequence[int],
        params: Sequence[int],
        stored: Sequence[int],
        outputs: Sequence[int],
        rows: int,
        /,
    ) -> None: ...

def compile(
    text: bytes,
    file_name: str,
    sizes: Mapping[str, int],
    dynamic: str,
    precision: Precision,
    arch: str | None,
    multiprocessors: int | None,
    disabled_rules: Sequence[str],
    dump_dir: str,
) -> Model: ...
def elementwise_ops() -> dict[str, list[str]]: ...
def torch_header() -> str: ...
def torch_main() -> str: ...
def compiled_kernel_count() -> int: ...
def add_cuda_library_folder(folder: str, /) -> None: ...
def set_pytorch_cuda(major: int, minor: int, /) -> None: ...
def run_command_line(arguments: Sequence[bytes], /) -> int: ...
def check_options(arch: str | None, disabled_rules: Sequence[str]) -> None: ...
