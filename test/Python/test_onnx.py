"""ONNX files: their sizes, their data, the command line, and what is refused."""

import subprocess
import sys
from pathlib import Path

import huggingface_hub
import mlir_fuser
import numpy as np
import onnx
import onnxruntime
import pytest
import reference
import torch
from modules import Function
from onnx import numpy_helper
from safetensors.torch import save_file

EXAMPLE = Path(__file__).parents[2] / "examples/sentence-embedding/main.cu"
LINEAR = "(float[n, 4] x) => (float[n, 3] y) { p = MatMul(x, w) y = Relu(p) }"
WEIGHT = np.arange(12, dtype=np.float32).reshape(4, 3) - 5


def make(graph, functions="", opset=18, **weights):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "own" : 1]>'
    model = onnx.parser.parse_model(f"{header} model {graph} {functions}")
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in weights.items())
    return model


@pytest.fixture
def load(tmp_path):
    def save_and_load(model, **keys):
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        return mlir_fuser.load(tmp_path / "model.onnx", **keys)

    return save_and_load


@pytest.fixture
def command(package_env, tmp_path):
    def run(*words, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "mlir_fuser", *words],
            cwd=tmp_path,
            env=package_env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


def run_reference(model, *inputs):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    feed = {x.name: given.numpy() for x, given in zip(session.get_inputs(), inputs, strict=True)}
    return torch.tensor(session.run(None, feed)[0])


@torch.no_grad()
def assert_agrees(loaded, model, *inputs):
    torch.testing.assert_close(loaded(*inputs), run_reference(model, *inputs), equal_nan=True)


def ints(**lists):
    return {name: np.array(numbers, np.int64) for name, numbers in lists.items()}


OPEN = {
    "a size as a number": """s = Shape<start = 1>(x) n = Cast<to = 1>(s) y = Div(x, n)""",
    "the last token": "y = Slice(x, last, far, one)",
    "the tokens reversed": "y = Slice(x, last, back, one, last)",
    "a table's start": "s = Shape<start = 1>(x) t = Slice(table, zero, s) y = Add(x, t)",
    "a range from 1": """s = Shape<start = 1>(x) e = Add(s, one) a = Squeeze(one) b = Squeeze(e)
        r = Range(a, b, a) f = Cast<to = 1>(r) y = Mul(x, f)""",
    "a shift": """h = Slice(x, last, far, one) j = Concat<axis = 1>(h, x)
        y = Slice(j, zero, last, one)""",
    "a known branch": """s = Shape<end = 1>(table) c = Equal(s, one) y = If(c)
        <then_branch = a () => (float[] p) { p = Neg(x) },
         else_branch = b () => (float[] q) { q = Exp(x) }>""",
    "sizes in i32": """s = Shape(x) n = Cast<to = 6>(s) w = Cast<to = 7>(n) f = Flatten<axis = 0>(x)
        y = Reshape(f, w)""",
    "a table's end": "s = Shape<start = 1>(x) n = Neg(s) y = Slice(table, n, far)",
    "a function": "y = own.Twice<slope = 0.5>(x)",
}
TWICE = """<domain: "own", opset_import: ["" : 18]>
    Twice<slope>(a) => (c) { b = LeakyRelu<alpha: float = @slope>(a) c = Add(b, b) }"""


@pytest.mark.parametrize("name", OPEN)
def test_one_program_serves_any_sizes(load, name):
    constants = ints(zero=[0], one=[1], last=[-1], far=[2**63 - 1], back=[-(2**63)])
    graph = f"(float[n, t] x) => (float[] y) {{ {OPEN[name]} }}"
    model = make(graph, TWICE, table=np.arange(9, dtype=np.float32), **constants)
    for node in [model.graph, *(x.g for n in model.graph.node for x in n.attribute if x.g.output)]:
        node.output[0].type.tensor_type.ClearField("shape")
    loaded = load(model)
    for shape in (3, 5), (1, 1), (2, 9):
        assert_agrees(loaded, model, torch.randn(shape))


@pytest.mark.parametrize(
    "body",
    [
        "s = Shape(x) e = Add(s, one) m = Mod(e, two) y = Slice(x, zero, m)",
        "s = Shape(x) e = Add(s, one) h = Div(e, two) w = Mul(h, two) y = Slice(table, zero, w)",
        "y = Slice(x, zero, two)",
    ],
)
def test_what_depends_on_the_value_of_a_size_needs_it_fixed(load, body):
    constants = ints(zero=[0], one=[1], two=[2]) | {"table": np.arange(9, dtype=np.float32)}
    model = make(f"(float[n] x) => (float[m] y) {{ {body} }}", **constants)
    with pytest.raises(ValueError, match="open are n"):
        load(model)
    for size in 2, 4:
        assert_agrees(load(model, sizes={"n": np.int64(size)}), model, torch.randn(size))


@pytest.mark.parametrize(
    "body", ["n = Neg(s) y = Slice(table, n, far)", "e = Add(s, one) y = Slice(x, one, e)"]
)
def test_a_slice_past_its_tensor_does_not_wrap(load, body):
    constants = ints(one=[1], far=[2**62]) | {"table": np.arange(9, dtype=np.float32)}
    loaded = load(make(f"(float[n] x) => (float[m] y) {{ s = Shape(x) {body} }}", **constants))
    with pytest.raises(mlir_fuser.Error, match="out of range"):
        loaded(torch.ones(10))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("function", "opset"),
    [
        (torch.nn.Upsample(size=18), 17),
        (torch.nn.Upsample(scale_factor=(0.5, 0.7), mode="bilinear"), 17),
        (torch.nn.Upsample(scale_factor=2), 9),
        (torch.nn.PReLU(2), 11),
        (lambda x: x.norm(1, 2), 11),
    ],
)
def test_exports_of_single_layers(function, opset, tmp_path):
    model, x = Function(function), torch.randn(1, 2, 14, 10)
    torch.onnx.export(model, x, tmp_path / "model.onnx", dynamo=False, opset_version=opset)
    torch.testing.assert_close(mlir_fuser.load(tmp_path / "model.onnx")(x), model(x))


def test_no_other_weights_are_taken(load):
    with pytest.raises(ValueError, match="takes no other weights"):
        load(make(LINEAR, w=WEIGHT), weights={"w": torch.ones(4, 3)})


def test_sizes_without_names_that_must_be_equal(load):
    model = make("(float[?, 3] a, float[?, 3] b) => (float[?, 3] y) { y = Add(a, b) }")
    loaded = load(model)
    assert_agrees(loaded, model, *torch.randn(2, 5, 3))
    with pytest.raises(ValueError, match=r"'b' is torch.float32 \[4, 3\]"):
        loaded(torch.ones(5, 3), torch.ones(4, 3))


def test_a_size_that_cannot_stay_open_can_be_fixed(load):
    model = make("(float[n] x) => (float[m] y) { y = Concat<axis = 0>(x, x) }")
    with pytest.raises(ValueError, match=r"given a value is fixed; open are n$"):
        load(model)
    assert_agrees(load(model, sizes={"n": 3}), model, torch.randn(3))


def test_attention_whose_nans_are_made_zero(load):
    model = make("""(float[2, 4, 8] q, float[2, 8, 5] k, float[2, 5, 8] v) => (float[2, 4, 8] y)
        <float zero = {0}, float scale = {0.5}> {
          a = Mul(q, scale) b = Mul(k, scale) s = MatMul(a, b) p = Softmax(s)
          n = IsNaN(p) w = Where(n, zero, p) y = MatMul(w, v) }""")
    q, k, v = torch.randn(2, 4, 8), torch.randn(2, 8, 5), torch.randn(2, 5, 8)
    q[:, 1, 0], v[0, 2, 3], v[0, 1, 4] = torch.nan, torch.nan, torch.inf
    expected = (q @ k / 4).softmax(-1).nan_to_num(0) @ v
    torch.testing.assert_close(load(model)(q, k, v), expected, equal_nan=True)


def test_a_spelled_gelu_is_one_op(command, load):
    model = make("""(float[9] x) => (float[9] y)
        <float root = {1.4142135}, float one = {1}, float half = {0.5}> {
          a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half) }""")
    assert_agrees(load(model), model, torch.randn(9))
    assert "these ops are gelu" in command("explain", "model.onnx")


def test_nodes_in_any_order_and_unused_ones(load):
    model = make("(float[3] x) => (float[3] y) { y = Neg(t) u = Atan(x) t = Exp(x) }")
    torch.testing.assert_close(load(model)(torch.zeros(3)), -torch.ones(3))


def test_each_missing_op_is_named_with_its_node(load):
    model = make("""(float[3] x) => (float[3] y) {
        [first] a = Atan(x) b = Neg(a) [second] c = Atan(b) d = own.Unknown(c) y = Sign(d) }""")
    with pytest.raises(ValueError, match="cannot take these ops") as refusal:
        load(model)
    assert str(refusal.value).splitlines()[1:] == [
        "  `Atan` in node 'first', node 'second': fuser has no such op",
        "  `Unknown` in node 'd': fuser has no such op",
        "  `Sign` in node 'y': fuser has no such op",
    ]


def nest(count, body):
    header = '<domain: "own", opset_import: ["" : 18, "own" : 1]>'
    return "".join(f"{header} F{i}(a) => (c) {{ {body(i)} }}" for i in range(count))


CALL = "(float[3] x) => (float[3] y) { y = own.F0(x) }"
BAD = {
    "a cycle through node": make("(float[3] x) => (float[3] y) { t = Add(x, y) y = Neg(t) }"),
    "it needs `Div`: n need not be a multiple of 2": make(
        "(float[n] x) => (int64[1] y) { y = own.F0(x) }",
        nest(1, lambda _: "s = Shape(a) two = Constant<value_ints = [2]>() c = Div(s, two)"),
    ),
    "functions are cyclic": make(CALL, nest(2, lambda i: f"c = own.F{1 - i}(a)")),
    "more nodes than the limit": make(
        CALL, nest(30, lambda i: f"b = own.F{i + 1}(a) c = own.F{i + 1}(b)")
    ),
    "no node, input or dense initializer gives 'w'": make(LINEAR),
    "limit of 2\\^40": make(
        "(float[1] x) => (float[n, m] y) { y = Expand(x, s) }", **ints(s=[2**40, 2**40])
    ),
    "the attribute `broadcast` is not supported": make(
        "(float[3] x) => (float[3] y) { y = Add<broadcast = 1>(x, x) }", opset=6
    ),
    "the input 'x': the type float64": make("(double[3] x) => (double[3] y) { y = Neg(x) }"),
    "does not fit \\[2, 2\\]": make(
        "(float[3] x) => (float[2, 2] y) { y = Reshape(x, s) }", **ints(s=[2, 2])
    ),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_graphs(load, cause):
    with pytest.raises(ValueError, match=rf"model\.onnx: .*{cause}"):
        load(BAD[cause])


def test_truncated_and_oversized_files(tmp_path):
    path, model = tmp_path / "model.onnx", make(LINEAR, w=WEIGHT)
    del model.opset_import[1]
    whole = model.SerializeToString()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="truncated"):
            mlir_fuser.load(path)
    with path.open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(ValueError, match="limit of 2 GiB"):
        mlir_fuser.load(path)

    model.graph.initializer[0].dims[0] = 2**50
    path.write_bytes(model.SerializeToString())
    with pytest.raises(ValueError, match="the tensor 'w' cannot be read"):
        mlir_fuser.load(path)


@pytest.fixture
def external(tmp_path):
    """A model in a folder, and what points its weight at another place."""
    (tmp_path / "in").mkdir()
    path = tmp_path / "in/model.onnx"
    keys = {"location": "data", "size_threshold": 0}
    onnx.save(make(LINEAR, w=WEIGHT), path, save_as_external_data=True, **keys)

    def point_at(location):
        model = onnx.load(path, load_external_data=False)
        model.graph.initializer[0].external_data[0].value = str(location)
        path.write_bytes(model.SerializeToString())

    return path, point_at


def test_external_data(external, tmp_path):
    path, point_at = external
    x, data = torch.randn(5, 4), path.with_name("data")
    assert_agrees(mlir_fuser.load(path), make(LINEAR, w=WEIGHT), x)

    # As a model hub's cache holds it.
    (tmp_path / "snapshot").mkdir()
    for file in path, data:
        (tmp_path / "snapshot" / file.name).symlink_to(file)
    assert_agrees(mlir_fuser.load(tmp_path / "snapshot/model.onnx"), make(LINEAR, w=WEIGHT), x)

    (tmp_path / "secret").write_bytes(data.read_bytes())
    path.with_name("link").symlink_to(tmp_path / "secret")
    path.with_name("short").write_bytes(data.read_bytes()[:-1])
    outside = dict.fromkeys(
        ["../secret", tmp_path / "secret", "link"], "outside the model's folder"
    )
    for location, cause in (outside | {"absent": "is missing", "short": "is truncated"}).items():
        point_at(location)
        with pytest.raises(ValueError, match=cause):
            mlir_fuser.load(path)


def test_the_command_line(external, command, call, fuser, tmp_path):
    x, data = torch.randn(5, 4), (tmp_path / "in/data").read_bytes()
    np.savez_compressed(tmp_path / "x.npz", x=x.numpy())
    command("run", "in/model.onnx", "--inputs", "x.npz", "-o", "y.npz", "--device=cpu")
    result = torch.tensor(np.load(tmp_path / "y.npz")["y"])
    torch.testing.assert_close(result, (x @ torch.tensor(WEIGHT)).relu())

    assert "would overwrite the model's data" in command("in/model.onnx", "-o", "in/data", status=2)
    assert (tmp_path / "in/data").read_bytes() == data
    command("run", "in/model.onnx", "--weights=x.npz", status=2)

    save_file({"w": x}, tmp_path / "published")
    assert "would replace a checkpoint" in command(
        "in/model.onnx", "--constants=published", status=2
    )
    for _ in range(2):
        command("in/model.onnx", "--constants=extracted")
    assert "an ONNX model needs the Python package" in call(fuser, "in/model.onnx", status=1)


@pytest.fixture
def mini_lm():
    try:
        return huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except OSError:
        pytest.skip("the model cannot be downloaded")


def test_a_published_model(mini_lm, device):
    ids = torch.randint(30_000, (3, 11))
    inputs = ids, torch.ones_like(ids).tril(8), torch.zeros_like(ids)
    with torch.no_grad():
        result = mlir_fuser.load(mini_lm).to(device)(*(x.to(device) for x in inputs))
    expected = run_reference(onnx.load(mini_lm), *inputs)
    assert reference.measure_error(result.cpu(), expected.double()) <= 1e-5


def test_the_example_embeds_a_sentence(mini_lm, command, call, device, request):
    outputs = ["--header", "model.h", "--constants", "model.safetensors"]
    if device == "cuda":
        command("compile", mini_lm, "-o", "model.so", *outputs)
        call("nvcc", "-I.", EXAMPLE, "./model.so")
    else:
        command("compile", mini_lm, "-o", "model.cu", "--arch=sm_90", *outputs)
        call(request.getfixturevalue("emulator") / "emulated-nvcc", 90, "model.cu", "-I.", EXAMPLE)
    ids = torch.tensor([[101, 7592, 2088, 102]])
    printed = call("./a.out", "model.safetensors", *ids[0].tolist())

    features = run_reference(onnx.load(mini_lm), ids, torch.ones_like(ids), torch.zeros_like(ids))
    expected = torch.nn.functional.normalize(features.double().mean(1))[0]
    assert reference.measure_error(torch.tensor([*map(float, printed.split())]), expected) <= 1e-5
