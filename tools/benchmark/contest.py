"""Compiles one module with both backends, and measures their errors, times and memory."""

import copy
import os
import re
import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import mlir_fuser
import torch
import torch._inductor.config
from entrants import Entrant
from measure import measure_error
from workers import Announce
from workload import Json

DEVICE = "cuda"
BACKENDS = ("inductor", "fuser")
REPEATS = 15
#: Autotuning compiles many times as many kernels, and some networks far more than others.
TUNING_WORKERS = 4


def convert(inputs: Sequence[Any], dtype: torch.dtype) -> list[Any]:
    return [x.to(dtype) if torch.is_tensor(x) and x.is_floating_point() else x for x in inputs]


def set_up(entrant: Entrant) -> tuple[torch.nn.Module, list[Any]]:
    """Sets PyTorch's flags, and returns the model and its inputs."""
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = entrant.setting == "tf32"
    torch.backends.cudnn.allow_tf32 = entrant.setting != "fp32"
    dtype = torch.bfloat16 if entrant.setting == "bf16" else torch.float32
    with torch.device(DEVICE):
        model, inputs = entrant.make()
    return model.eval().to(DEVICE, dtype), convert(inputs, dtype)


def use_compile_workers(count: int) -> None:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = str(count)
    torch._inductor.config.compile_threads = count


def describe_host() -> Json:
    return {"device": torch.cuda.get_device_name(), "torch": str(torch.__version__)}


def clock(run: Callable[[], object]) -> Json:
    def call_and_wait() -> tuple[float, float]:
        torch.cuda.synchronize()
        began = time.perf_counter()
        run()
        returned = time.perf_counter()
        torch.cuda.synchronize()
        return 1e6 * (returned - began), 1e6 * (time.perf_counter() - began)

    host, wall = map(
        statistics.median, zip(*(call_and_wait() for _ in range(REPEATS)), strict=True)
    )
    flush, times = torch.empty(256 << 20, dtype=torch.uint8, device=DEVICE), []
    for _ in range(REPEATS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # In cycles: long enough for the host to queue the whole call.
        torch.cuda._sleep(int((2 * host + 500) * 2000))
        flush.max()
        start.record()
        run()
        end.record()
        end.synchronize()
        times.append(1e3 * start.elapsed_time(end))
    return {"us": statistics.median(times), "host_us": host, "wall_us": wall}


def profile(run: Callable[[], object]) -> dict[str, int]:
    """The time of each kernel. One that starts early is charged for its wait."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as trace:
        run()
        torch.cuda.synchronize()
    times: Counter[str] = Counter()
    for event in trace.events():
        if event.device_type == torch.autograd.DeviceType.CUDA:
            times[event.name[:70]] += event.device_time
    return {name: round(spent) for name, spent in times.most_common()}


class Contest:
    """It compiles as it is made, while others may. Nothing else may use the GPU in `measure`."""

    def __init__(self, entrant: Entrant, announce: Announce) -> None:
        torch.backends.cudnn.benchmark = True
        self.entrant = entrant
        self.model, self.inputs = set_up(entrant)
        self.model(*self.inputs)

        self.compiled = {}
        self.row: Json = {"weight_bytes": sum(weight.nbytes for weight in self.model.parameters())}
        for backend in BACKENDS:
            announce(f"compiling with {backend}")
            model, mode = self.model, entrant.mode
            if is_tuned := entrant.tunes_peer and backend == "inductor":
                # Freezing marks the weights, which would change the graph that fuser gets.
                model, mode = copy.deepcopy(model), "max-autotune"
                use_compile_workers(TUNING_WORKERS)
            before, began = torch.cuda.memory_allocated(), time.perf_counter()
            self.compiled[backend] = torch.compile(model, backend=backend, mode=mode, dynamic=False)
            # Dynamo reads this too, so it cannot be one of the backend's options.
            with torch._inductor.config.patch(freezing=is_tuned):
                self.compiled[backend](*self.inputs)
            self.row[backend] = {
                "kept_bytes": torch.cuda.memory_allocated() - before,
                "compile_s": time.perf_counter() - began,
            }
            torch.cuda.empty_cache()

    def count_parts(self) -> None:
        """Notes the subgraphs, and the products, convolutions and attentions that they leave."""
        report = mlir_fuser.explain(self.model, tuple(self.inputs))
        left = [x for x in report.left if re.search("mm$|conv|attention|transformer", x.op)]
        self.row |= {"subgraphs": len(report.subgraphs), "left": len(left)}
        torch.cuda.empty_cache()

    def _find_floor(self) -> float:
        """What the contract allows however exact PyTorch is."""
        setting, modules = self.entrant.setting, self.model.modules()
        convolves = any(isinstance(module, torch.nn.modules.conv._ConvNd) for module in modules)
        if setting == "tf32" or (setting == "default" and convolves):
            return 1e-3
        return 0 if setting == "bf16" else 1e-6

    def measure(self, profiles: bool) -> Json:
        torch.backends.cudnn.benchmark = False
        exact = copy.deepcopy(self.model).double()(*convert(self.inputs, torch.float64))
        torch.backends.cudnn.benchmark = True
        eager_error = measure_error(self.model(*self.inputs), exact)
        for backend, compiled in self.compiled.items():

            def run(compiled: Any = compiled) -> Any:
                return compiled(*self.inputs)

            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
            result = run()
            found: Json = {"peak_bytes": torch.cuda.max_memory_allocated() - before}
            found["error"] = measure_error(result, exact)
            del result
            self.row[backend] |= (
                found | clock(run) | ({"kernels": profile(run)} if profiles else {})
            )
        # Eager can be lucky.
        allowed = max(2 * eager_error, self._find_floor(), self.row["inductor"]["error"])
        return self.row | {"allowed_error": allowed} | describe_host()


def enter(
    entrant: Entrant, explains: bool, profiles: bool, announce: Announce
) -> Callable[[], Json]:
    contest = Contest(entrant, announce)
    if explains:
        announce("explaining")
        contest.count_parts()
    return lambda: contest.measure(profiles)
