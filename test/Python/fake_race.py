"""Runs race.py on the CPU with small networks. Eager PyTorch stands in for Inductor."""

import os
import sys
import time
from functools import partial
from pathlib import Path
from unittest import mock

# It has a `networks` too.
sys.path.insert(0, str(Path(__file__).parents[2] / "tools/benchmark"))
sys.path.append(str(Path(__file__).parents[1] / "Accuracy"))

import contest
import fake_graphs
import generation
import networks
import pytest
import race
import torch
from mlir_fuser._backend import compiling
from modules import mlp

compile_model = torch.compile


def make_small(batch=4):
    return mlp(), (torch.randn(batch, 24),)


def make_slow():
    torch.compile = lambda model, backend, **_: time.sleep(600) if backend == "fuser" else model
    return make_small()


def compile_quickly(model, backend, mode=None, **keys):
    def peer(graph, _):
        config, cache = torch._inductor.config, os.environ.get("FUSER_CACHE_DIR")
        print(f"peer: {mode} {config.freezing} {config.compile_threads} {cache}", flush=True)
        return graph

    if backend == "inductor":
        return compile_model(model, backend=peer, **keys)
    return compile_model(model, backend=backend, mode=mode, **keys)


def install():
    contest.DEVICE, contest.REPEATS, generation.REPEATS, generation.NEW_TOKENS = "cpu", 1, 1, 6
    networks.TRANSFORMERS = dict.fromkeys(networks.TRANSFORMERS, make_small)
    networks.CONVOLUTIONAL = {
        "resnet50": make_small,
        "slow": make_slow,
        "crash": partial(os._exit, 1),
    }
    sizes = {"hidden_size": 64, "intermediate_size": 96, "vocab_size": 99, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    networks.llama_1b = partial(networks.llama_1b, 5, **sizes, **heads)
    for name in ("synchronize", "_sleep", "reset_peak_memory_stats", "max_memory_allocated"):
        setattr(torch.cuda, name, lambda *_: 0)
    torch.cuda.get_device_name = lambda: "CPU"
    torch.cuda.Event = lambda **_: mock.Mock(elapsed_time=lambda _: 1)
    fake_graphs.install(pytest.MonkeyPatch())


if __name__ == "__main__":
    install()
    torch.compile = compile_quickly
    compiling._compile_with_inductor = lambda module, *_: module.forward
    sys.exit(race.main())
