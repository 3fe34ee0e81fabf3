"""CUDA graphs for the CPU. Like real ones they keep addresses, and no tensor from outside."""

from contextlib import contextmanager, nullcontext
from functools import partial

import torch
from mlir_fuser._backend import compiling
from mlir_fuser._runtime import tracker
from mlir_fuser._runtime.program import Program
from modules import unseen
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only


class FakeGraph:
    def __init__(self):
        self.steps, self.memory = [], []

    def replay(self):
        for step in self.steps:
            step()


class Capture(TorchDispatchMode):
    def __init__(self, graph):
        super().__init__()
        self.graph = graph

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        step = partial(op, *tree_map_only(torch.Tensor, unseen, args), **kwargs)
        if op._schema.is_mutable:
            self.graph.steps.append(step)
            return args[0] if op._schema.returns else None
        result = op(*args, **kwargs)
        if not op.is_view:
            self.graph.memory.append(result)
            if op.namespace == "aten" and "empty" not in op.name():
                place = unseen(result)
                self.graph.steps.append(lambda: place.copy_(step()))
        return result


def install(monkeypatch):
    forward = Program._forward

    @contextmanager
    def capture(graph, **_):
        with monkeypatch.context() as patch, Capture(graph):
            patch.setattr(Program, "_forward", lambda *x: graph.steps.append(partial(forward, *x)))
            patch.setattr(tracker, "is_capturing", lambda _: True)
            yield

    monkeypatch.setattr(compiling, "find_replay_device", lambda _: torch.device("cpu"))
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", lambda _: 0, raising=False)
    monkeypatch.setattr(torch.cuda, "device", lambda _: nullcontext())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", FakeGraph)
    monkeypatch.setattr(torch.cuda, "graph", capture)
