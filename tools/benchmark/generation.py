"""The tokens a second of `generate()` with a static cache, under one backend.

The steps after the prompt are compiled, as Transformers does it. The time is that of a whole call.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
from contest import describe_host, profile, set_up
from entrants import Entrant
from measure import measure_error
from workers import Announce
from workload import Json

NEW_TOKENS = 128
REPEATS = 5


class Generation:
    """It compiles as it is made, while others may. Nothing else may use the GPU in `measure`."""

    def __init__(self, entrant: Entrant, backend: str, announce: Announce) -> None:
        from transformers import CompileConfig

        self.backend = backend
        self.model, (self.prompt,) = set_up(entrant)
        self.config = CompileConfig(backend=backend, mode=entrant.mode)
        # Or it would compile only on a GPU, and silently.
        self.config._compile_all_devices = True
        announce(f"compiling with {backend}")
        self.compile_seconds = self.clock()
        self.clock()

    def generate(self, **keys: Any) -> Any:
        return self.model.generate(
            self.prompt,
            attention_mask=torch.ones_like(self.prompt),
            max_new_tokens=NEW_TOKENS,
            cache_implementation="static",
            compile_config=self.config,
            **keys,
        )

    def clock(self) -> float:
        torch.cuda.synchronize()
        began = time.perf_counter()
        self.generate()
        torch.cuda.synchronize()
        return time.perf_counter() - began

    def measure(self, profiles: bool) -> Json:
        seconds = statistics.median(self.clock() for _ in range(REPEATS))
        found: Json = {"compile_s": self.compile_seconds, "tokens_per_s": NEW_TOKENS / seconds}
        if profiles:
            found["kernels"] = profile(self.generate)

        # Random weights repeat one token unless they sample, which would hide a wrong cache.
        graph = torch.cuda.CUDAGraph
        with mock.patch.object(graph, "replay", autospec=True, side_effect=graph.replay) as replay:
            got = self.generate(do_sample=True, output_logits=True, return_dict_in_generate=True)
        found["replays"] = replay.call_count

        # The backends' texts may part, so each is checked on its own.
        text = {"input_ids": got.sequences[:, :-1], "logits_to_keep": NEW_TOKENS}
        eager = self.model(**text, use_cache=False).logits
        exact = self.model.double()(**text, use_cache=False).logits
        found["error"] = measure_error(torch.stack(got.logits, 1), exact)
        allowed = {"allowed_error": 2 * measure_error(eager, exact)}
        return {self.backend: found} | allowed | describe_host()


def enter(entrant: Entrant, backend: str, profiles: bool, announce: Announce) -> Callable[[], Json]:
    generation = Generation(entrant, backend, announce)
    return lambda: generation.measure(profiles)
