"""The backend and `export` take convolutions and pools, in either layout and at any batch."""

import json

import mlir_fuser
import pytest
import torch
import torch.nn.functional as F
from mlir_fuser._partition.calls import partition
from mlir_fuser._runtime.program import Options, Program
from modules import Function, assert_contract, skip_on_oldest_pytorch
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx

pytestmark = pytest.mark.usefixtures("eager_rest", "no_grad")


def running_norm(kind, channels):
    norm = kind(channels).eval()
    norm.running_mean.normal_()
    norm.running_var.uniform_(0.5, 2)
    return norm


def softmax_over_pixels(x):
    batch, channels, height, width = x.shape
    return x.reshape(batch, channels, -1).softmax(2).view(batch, channels, height, width)


LINE, IMAGE, VOLUME = (4, 19), (4, 9, 10), (4, 5, 6, 7)

#: The shape of a sample, and the layers.
CHAINS = {
    "alone": lambda: (IMAGE, nn.Conv2d(4, 6, 3)),
    "every key": lambda: (IMAGE, nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 2), (1, 3), 2, bias=False)),
    "transposed": lambda: (IMAGE, nn.ConvTranspose2d(4, 6, 3, 2, 1, (1, 0), 2), nn.PReLU(6)),
    "line": lambda: (LINE, nn.Conv1d(4, 6, 3, padding="same"), nn.PReLU(), nn.MaxPool1d(2)),
    "transposed line": lambda: (
        LINE,
        nn.ConvTranspose1d(4, 6, 4, 2),
        nn.AvgPool1d(3, 2, 1, ceil_mode=True),
        nn.AdaptiveAvgPool1d(7),
    ),
    "volume": lambda: (VOLUME, nn.Conv3d(4, 6, 2), nn.MaxPool3d(2, 1, 1, (1, 2, 1))),
    "pool ahead": lambda: (VOLUME, nn.AvgPool3d((1, 2, 2)), nn.ConvTranspose3d(4, 6, 2)),
    "pools": lambda: (
        IMAGE,
        nn.Conv2d(4, 6, 1),
        nn.AvgPool2d(3, 1, 1, count_include_pad=False),
        nn.MaxPool2d(2, ceil_mode=True),
        nn.AvgPool2d((1, 2), divisor_override=3),
        nn.AdaptiveAvgPool2d((None, 1)),
    ),
    "norms": lambda: (
        IMAGE,
        nn.Conv2d(4, 6, 3),
        running_norm(nn.BatchNorm2d, 6),
        nn.SiLU(),
        nn.GroupNorm(2, 6),
    ),
    "classifier": lambda: (
        IMAGE,
        nn.Conv2d(4, 4, 3, groups=4),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(4, 5),
    ),
    "pixels as rows": lambda: (
        IMAGE,
        nn.Conv2d(4, 6, 3),
        Function(lambda x: x.permute(0, 2, 3, 1)),
        nn.Linear(6, 4),
        Function(lambda x: x.permute(0, 3, 1, 2)),
        nn.Conv2d(4, 3, 1),
    ),
    "own sizes": lambda: (IMAGE, nn.ConvTranspose2d(4, 6, 3, 2), Function(softmax_over_pixels)),
    "causal": lambda: (LINE, nn.ZeroPad1d((4, 0)), nn.Conv1d(4, 6, 3, dilation=2), nn.AvgPool1d(2)),
    "resampled": lambda: (
        IMAGE,
        nn.Conv2d(4, 8, 3, padding=1, padding_mode="reflect"),
        nn.PixelShuffle(2),
        nn.Upsample(scale_factor=3, mode="bilinear"),
        nn.Conv2d(2, 3, 3, 2),
        nn.AdaptiveAvgPool2d(5),
    ),
    "pool of features": lambda: (IMAGE, nn.Linear(10, 8), nn.MaxPool2d(2), nn.PReLU(4)),
}


def make_chain(name, device="cpu"):
    shape, *layers = CHAINS[name]()
    return nn.Sequential(*layers).to(device), shape


def get_strides(tensor):
    return [stride for stride, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1]


@pytest.fixture
def copies(monkeypatch):
    """The tensors that a program is given and cannot read in place."""
    found, run = [], Program.run

    def record(self, owner, inputs, params, *rest):
        found.extend(x for x in (*inputs, *params) if not x.is_contiguous())
        return run(self, owner, inputs, params, *rest)

    monkeypatch.setattr(Program, "run", record)
    return found


@pytest.mark.parametrize("channels_last", [False, True], ids=["contiguous", "channels last"])
@pytest.mark.parametrize("name", CHAINS)
def test_chain_is_one_subgraph(name, channels_last, device, runs, copies):
    model, shape = make_chain(name, device)
    x = torch.randn(3, *shape, device=device)
    if channels_last:
        x = x.movedim(1, -1).contiguous().movedim(-1, 1)
        if x.ndim == 4:
            model.to(memory_format=torch.channels_last)
    got = torch.compile(model, backend="fuser", fullgraph=True)(x)
    assert_contract(got, model, x)
    assert len(runs) == 1
    assert mlir_fuser.explain(model, x).left == []
    if x.ndim > 3 or not channels_last:
        assert get_strides(got) == get_strides(model(x))
    if name != "pool of features":
        assert not copies


@pytest.mark.parametrize("name", ["alone", "line", "pools"])
def test_without_a_batch(name, device, runs):
    model, shape = make_chain(name, device)
    x = torch.randn(shape, device=device)
    assert_contract(torch.compile(model, backend="fuser")(x), model, x)
    assert (len(runs), mlir_fuser.explain(model, x).left) == (1, [])


def test_under_autocast(device, runs):
    model, shape = make_chain("norms", device)
    x = torch.randn(3, *shape, device=device)
    with torch.autocast(device, torch.bfloat16):
        got = torch.compile(model, backend="fuser")(x)
        torch.testing.assert_close(got, model(x), rtol=0.05, atol=0.05)
    assert len(runs) == 1


@pytest.mark.parametrize("name", ["transposed line", "pixels as rows"])
def test_one_program_serves_any_batch(name, device, runs):
    model, shape = make_chain(name, device)
    compiled = torch.compile(model, backend="fuser")
    for batch in (2, 3, 17, 5):
        x = torch.randn(batch, *shape, device=device)
        assert_contract(compiled(x), model, x)
    assert (len(runs), len(set(runs[1:]))) == (4, 1)


def make_inputs(shape, device="cpu"):
    channels, *sides = shape
    return [
        torch.randn(batch, channels, *(side + growth for side in sides), device=device)
        for batch, growth in [(3, 0), (2, 1), (3, 6)]
    ]


@pytest.mark.parametrize(
    "name", ["every key", "causal", "volume", "norms", "classifier", "own sizes", "resampled"]
)
def test_one_program_serves_any_resolution(name, device, runs):
    model, shape = make_chain(name, device)
    compiled = torch.compile(model, backend="fuser", dynamic=True)
    for x in make_inputs(shape, device):
        assert_contract(compiled(x), model, x)
    assert (len(runs), len(set(runs))) == (3, 1)
    assert len(runs[0].model.outputs) == 1


def test_images_of_two_resolutions_share_a_subgraph(device, runs):
    class Pair(nn.Conv2d):
        def forward(self, x, y):
            return super().forward(x).amax((2, 3)) - super().forward(y).amax((2, 3))

    model, (x, _, y) = Pair(4, 6, 3, 2).to(device), make_inputs(IMAGE, device)
    assert_contract(torch.compile(model, backend="fuser", dynamic=True)(x, y), model, x, y)
    assert [program.model.size_count for program in runs] == [5]


def test_an_op_that_needs_its_sizes_is_left(device, runs):
    layers = nn.Conv2d(4, 4, 3), nn.UpsamplingBilinear2d(scale_factor=2), nn.Conv2d(4, 3, 2)
    model = nn.Sequential(*layers).to(device)
    compiled = torch.compile(model, backend="fuser", dynamic=True)
    for x in make_inputs(IMAGE, device):
        assert_contract(compiled(x), model, x)
    assert (len(runs), len(set(runs))) == (6, 2)


def test_a_filter_that_is_an_input_is_fixed_alone(device, runs):
    model, weight = Function(F.conv2d), torch.randn(6, 4, 5, 5, device=device)
    compiled = torch.compile(model, backend="fuser", dynamic=True)
    for x in make_inputs(IMAGE, device):
        assert_contract(compiled(x, weight), model, x, weight)
    assert (len(runs), len(set(runs))) == (3, 1)


def make_scaled_convolution(device):
    """The convolution's sizes come of rounding a product with a float."""
    return nn.Sequential(nn.Upsample(scale_factor=1.3), nn.Conv2d(2, 3, 3)).to(device)


def test_a_convolution_fixes_sizes_while_dynamo_allows_it(device, runs):
    model = make_scaled_convolution(device)
    compiled = torch.compile(model, backend="fuser", fullgraph=True)
    with torch._dynamo.config.patch(recompile_limit=5):
        for side in range(6, 12):
            x = torch.randn(2, 2, side, side + 9, device=device)
            assert_contract(compiled(x), model, x)
    assert [program.model.size_count for program in runs] == [0] * 3


def test_a_size_that_is_marked_dynamic_stays_so(device, runs):
    model, x = make_scaled_convolution(device), torch.randn(3, 2, 7, 8, device=device)
    torch._dynamo.mark_dynamic(x, 2)
    assert_contract(torch.compile(model, backend="fuser")(x), model, x)
    assert not runs


def get_precisions(program):
    options = program.source.options
    return options.precision, options.cudnn_precision or options.precision


@pytest.mark.parametrize(
    ("owner", "flag", "on", "off", "dynamic"),
    [
        (torch.backends.cudnn, "allow_tf32", True, False, True),
        (torch.backends.cudnn.conv, "fp32_precision", "tf32", "ieee", False),
    ],
    ids=["old", "new"],
)
def test_convolutions_follow_cudnns_flag(owner, flag, on, off, dynamic, device, runs):
    model, shape = make_chain("own sizes" if dynamic else "classifier", device)
    x = torch.randn(3, *shape, device=device)
    compiled = torch.compile(model, backend="fuser", dynamic=dynamic)
    for value, precision in [(on, "tf32"), (off, "fp32"), (on, "tf32")]:
        setattr(owner, flag, value)
        assert_contract(compiled(x), model, x, precision=precision)
        assert get_precisions(runs[-1]) == ("fp32", precision)
    assert runs[0] is runs[2]


def test_a_given_precision_governs_convolutions(device, runs):
    torch.backends.cudnn.allow_tf32 = True
    model, shape = make_chain("alone", device)
    x = torch.randn(3, *shape, device=device)
    torch.compile(model, backend="fuser", options={"precision": "fp32"})(x)
    assert [get_precisions(program) for program in runs] == [("fp32", "fp32")]


def test_running_statistics_are_prepared_and_followed(device, runs, prepares, blind_guard):
    model, shape = make_chain("norms", device)
    compiled, x = torch.compile(model, backend="fuser"), torch.randn(3, *shape, device=device)
    compiled(x)
    compiled(x)
    assert (len(runs[0].model.inputs), len(prepares)) == (1, 1)
    model.train()(x + 5)
    assert_contract(torch.compile(model.eval(), backend="fuser")(x), model, x)


def test_other_gpus_leave_convolutions():
    def function(x, first, second):
        return F.conv2d(F.conv2d(F.conv2d(x, first).relu(), second).relu(), second).tanh()

    inputs = [torch.empty(shape) for shape in [(8, 4, 32, 32), (16, 4, 3, 3), (16, 16, 3, 3)]]
    graph = make_fx(function, tracing_mode="fake")(*inputs).graph
    found = partition(graph, [None, "first", "second"], Options(arch="sm_80"))
    assert not found.subgraphs
    assert sum("gains only on Hopper" in why for why in found.reasons.values()) == 3


def export(model, shape, path):
    """Returns the names of the file's sizes."""
    mlir_fuser.export(model, torch.randn(3, *shape), path)
    return list(json.loads(path.read_text())["sizes"])


@pytest.mark.parametrize("name", ["transposed line", "pools", "pixels as rows", "pool of features"])
def test_a_model_file_holds_the_chain(name, tmp_path):
    model, shape = make_chain(name)
    export(model, shape, tmp_path / "model.json")
    for batch in (1, 17):
        x = torch.randn(batch, *shape)
        assert_contract(mlir_fuser.load(tmp_path / "model.json")(x), model, x)


@pytest.mark.parametrize("name", ["line", "volume", "own sizes", "resampled"])
def test_a_model_file_serves_any_resolution(name, tmp_path):
    skip_on_oldest_pytorch(name == "line", "a pool guards the remainder of its length")
    (model, shape), path = make_chain(name), tmp_path / "model.json"
    axes = ["length"] if len(shape) == 2 else ["depth", "height", "width"][1 - len(shape) :]
    assert export(model, shape, path) == ["batch", *axes]
    first, *others = make_inputs(shape)
    assert_contract(mlir_fuser.load(path)(first), model, first)
    loaded = mlir_fuser.load(path, dynamic=["batch", *axes])
    for x in others:
        assert_contract(loaded(x), model, x)
    with pytest.raises(mlir_fuser.Error, match=f"the size '{axes[-1]}' would be 0"):
        loaded(first[..., :0])


@pytest.mark.parametrize(
    "function",
    [
        lambda y: y * (2 if y.shape[-1] > 5 else 1),
        lambda y: y.squeeze(-1),
        lambda y: y[..., :20],
        lambda y: F.interpolate(y, scale_factor=1.3),
    ],
    ids=["branch", "squeeze", "slice", "fraction"],
)
def test_pixels_on_which_the_model_depends_are_fixed(function, tmp_path):
    model = nn.Sequential(nn.Conv2d(4, 6, 3), Function(function))
    assert export(model, IMAGE, tmp_path / "model.json") == ["batch"]


def test_tokens_stay_open_beside_a_length(tmp_path):
    skip_on_oldest_pytorch(True, "a pool guards the remainder of its length")
    assert export(nn.AvgPool1d(2), LINE, tmp_path / "model.json") == ["batch", "tokens", "length"]
