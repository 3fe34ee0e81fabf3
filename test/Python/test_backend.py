"""A compiled module behaves like any PyTorch op."""

import gc
import warnings
from concurrent.futures import ThreadPoolExecutor

import mlir_fuser
import pytest
import reference
import torch
from mlir_fuser import _native
from mlir_fuser._backend import compiling
from modules import Chain, assert_contract, mlp
from torch import nn

pytestmark = pytest.mark.usefixtures("no_grad")


def compile_model(model, **keys):
    return torch.compile(model, backend="fuser", **keys)


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = mlp(), Chain()

    def forward(self, x, total):
        y = self.second(self.first(x).flip(-1))
        total.add_(y.sum(0))
        return y


@pytest.mark.parametrize("mode", [None, "reduce-overhead"])
def test_inductor_runs_the_rest(mode, device, runs):
    model, total = Mixed().to(device), torch.zeros(24, device=device)
    compiled, expected = compile_model(model, mode=mode), total.clone()
    for rows in (5, 9, 9, 9, 12):
        x = torch.randn(rows, 24, device=device)
        assert_contract(compiled(x, total), model, x, total)
        model(x, expected)
        model.first[0].weight.mul_(1.25)
    torch.testing.assert_close(total, expected, rtol=1e-4, atol=1e-4)
    # The third call with 9 rows may be a replay.
    assert len(runs) == (8 if mode and device == "cuda" else 10)
    assert len(set(runs)) == 2


def test_gradients_go_to_inductor_with_one_warning(device, runs, eager_rest):
    compiling._warn_of_obstacle.cache_clear()
    x = torch.randn(4, 24, device=device)
    with torch.enable_grad(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for model in (mlp().to(device).eval(), Chain().to(device)):
            compile_model(model)(x).sum().backward()
            assert all(param.grad is not None for param in model.parameters())
    assert sum(".eval() alone is not enough" in str(w.message) for w in caught) == 1
    assert not runs


def test_frozen_model_needs_no_no_grad(device, runs):
    model, x = mlp().to(device).requires_grad_(False), torch.randn(4, 24, device=device)
    with torch.enable_grad():
        assert_contract(compile_model(model)(x), model, x)
    assert len(runs) == 1


def test_precision_follows_pytorch_unless_given(device, runs):
    model, x = mlp().to(device), torch.randn(4, 24, device=device)
    compiled = compile_model(model)
    compiled(x)
    torch.set_float32_matmul_precision("high")
    try:
        assert_contract(compiled(x), model, x, precision="tf32")
        compile_model(model, options={"precision": "ieee"})(x)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert [run.source.options.precision for run in runs] == ["fp32", "tf32", "ieee"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "fp8"}, "precision must be fp32, tf32 or ieee"),
        ({"weights": "frozen"}, "weights must be cached or live"),
        ({"precison": "tf32"}, "unknown option 'precison'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(Exception, match=message):
        compile_model(mlp(), options=options)(torch.randn(4, 24))


def test_strided_and_unaligned_tensors(device, runs):
    model = mlp().to(device)
    model[0].weight = nn.Parameter(model[0].weight.T.contiguous().T)
    model[2].bias = nn.Parameter(torch.randn(25, device=device)[1:])
    compiled, storage = compile_model(model), torch.randn(1000, device=device)
    inputs = [
        storage[1:241].view(10, 24),
        storage[:240].view(24, 10).T,
        storage[:480].view(10, 48)[:, ::2],
        storage[:24].expand(10, 24),
        torch._neg_view(storage[:240].view(10, 24)),
    ]
    for x in inputs:
        assert_contract(compiled(x), model, x)
    assert len(runs) == len(inputs)


def test_outputs_alias_nothing(device, eager_rest):
    linear, x = nn.Linear(24, 24).to(device), torch.randn(4, 24, device=device)

    def function(x):
        y = linear(x)
        return y, y.clone(), y * 1, x * 1 + 0, x.clone(), linear.bias + 0

    compiled = compile_model(function)
    tensors = [*compiled(x), *compiled(x), x, linear.bias]
    assert len({tensor.untyped_storage().data_ptr() for tensor in tensors}) == len(tensors)


def test_an_input_that_the_graph_changes(device, eager_rest):
    linear, x = nn.Linear(24, 24).to(device), torch.randn(4, 24, device=device)
    expected = x + linear(x)
    compile_model(lambda x: x.add_(linear(x.clone())))(x)
    torch.testing.assert_close(x, expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast(dtype, device, runs):
    model = nn.Sequential(mlp(), nn.LayerNorm(24), nn.Linear(24, 32)).to(device)
    x = torch.randn(33, 24, device=device)
    with torch.autocast(device, dtype):
        got, eager = compile_model(model)(x), model(x)
        assert not mlir_fuser.explain(model, x).left
    exact = model.double()(x.double())
    assert got.dtype == dtype
    assert reference.measure_error(got, exact) <= 2 * reference.measure_error(eager, exact)
    assert len(runs) == 1


def test_16_bit_model(device):
    model = mlp().to(device, torch.bfloat16)
    x = torch.randn(33, 24, device=device, dtype=torch.bfloat16)
    assert_contract(compile_model(model)(x), model, x)


def test_no_kernel_compiles_again(device, runs):
    model = nn.Sequential(nn.LayerNorm(24), mlp()).to(device)
    compiled = compile_model(model)
    compiled(torch.randn(4, 8, 24, device=device))
    count = _native.compiled_kernel_count()
    for sizes in [(5, 8), (5, 300), (1, 7), (7, 1), (1, 1), (77,)]:
        x = torch.randn(*sizes, 24, device=device)
        assert_contract(compiled(x), model, x)
    assert len(runs) == 7
    assert len(set(runs)) == 1
    assert _native.compiled_kernel_count() == count


def test_a_warning_does_not_break_the_graph(device, runs):
    class Normed(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear, self.norm = nn.Linear(24, 32), nn.InstanceNorm2d(32)

        def forward(self, x, y):
            return (
                self.norm(self.linear(x).unsqueeze(1).unsqueeze(1)).squeeze(1).squeeze(1) + y
            ) * y

    model = Normed().to(device)
    args = torch.randn(6, 24, device=device), torch.randn(6, 32, device=device)
    result = compile_model(model, fullgraph=True)(*args)
    with pytest.warns(UserWarning, match="does not match num_features"):
        assert_contract(result, model, *args)
    assert not mlir_fuser.explain(model, args).left
    assert len(runs) == 1


def test_threads(device):
    models = [Chain().to(device) for _ in range(2)]
    compiled = [compile_model(model) for model in models]
    inputs = [torch.randn(8, 24, device=device) for _ in range(32)]
    compiled[0](inputs[0])

    @torch.no_grad()
    def call(index):
        return compiled[index % 2](inputs[index])

    with ThreadPoolExecutor(8) as pool:
        for index, result in enumerate(list(pool.map(call, range(len(inputs))))):
            assert_contract(result, models[index % 2], inputs[index])


def test_uses_the_current_stream(gpu):
    model, x = mlp().to(gpu), torch.zeros(64, 24, device=gpu)
    compiled = compile_model(model)
    compiled(x)
    streams = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda.synchronize()
    # The input and the weights are right only for work that waits behind the sleep.
    with torch.cuda.stream(streams[0]):
        torch.cuda._sleep(50_000_000)
        x.normal_()
        model[0].weight.mul_(2)
        results = [compiled(x)]
    with torch.cuda.stream(streams[1]):
        results.append(compiled(x))
    torch.cuda.synchronize()
    for result in results:
        assert_contract(result, model, x)


def test_never_waits_for_the_gpu(gpu):
    model, x = mlp().to(gpu), torch.randn(64, 24, device=gpu)
    compiled = compile_model(model)
    for _ in range(2):
        model[0].weight.mul_(2)
        compiled(x)
    torch.cuda._sleep(1_000_000_000)
    asleep = torch.cuda.current_stream().record_event()
    model[0].weight.mul_(2)
    compiled(x)
    assert not asleep.query()


def test_memory_comes_from_the_allocator(gpu):
    model, x = mlp().to(gpu), torch.randn(64, 24, device=gpu)
    compiled = compile_model(model)
    gc.collect()
    before = torch.cuda.memory_allocated()
    compiled(x)
    assert torch.cuda.memory_allocated() - before >= mlir_fuser.prepared_bytes(model) > 0


@pytest.mark.parametrize("weights", ["cached", "live"])
def test_cuda_graph(weights, gpu):
    model, x = mlp().to(gpu), torch.randn(64, 24, device=gpu)
    compiled, graph = compile_model(model, options={"weights": weights}), torch.cuda.CUDAGraph()
    compiled(x)
    with torch.cuda.graph(graph):
        result = compiled(x)
    for _ in range(2):
        x.normal_()
        graph.replay()
        assert_contract(result, model, x)
        model[2].weight.mul_(-2)


def test_cuda_graph_outlives_its_compiled_model(gpu):
    model, x = mlp(256, 256).to(gpu), torch.randn(64, 256, device=gpu)
    compiled, graph = compile_model(model), torch.cuda.CUDAGraph()
    compiled(x)
    with torch.cuda.graph(graph):
        result = compiled(x)
    torch.compiler.reset()
    gc.collect()
    assert mlir_fuser.prepared_bytes(model) > 0
    model[2].weight[7, 5] += 9
    mlir_fuser.refresh(model)
    graph.replay()
    assert_contract(result, model, x)


def test_capture_does_not_count_as_preparing(gpu):
    model, x = mlp().to(gpu), torch.randn(64, 24, device=gpu)
    compiled = compile_model(model)
    compiled(x)
    model[2].weight.mul_(-2)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        compiled(x)
    assert_contract(compiled(x), model, x)


def test_another_gpu_than_the_current(gpu):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    model, x = mlp().to("cuda:1"), torch.randn(64, 24, device="cuda:1")
    assert_contract(compile_model(model)(x), model, x)
