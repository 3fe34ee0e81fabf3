"""The command's files: as people save them, as streams, and past the limits."""

import json
import os
import struct

import pytest

JSON = """{"sizes": {"rows": 1}, "inputs": {"x": ["rows", 2]}, "params": {"w": [2]},
"ops": [{"op": "mul", "other": "w"}]}"""
MLIR = """// Brackets in a comment or a string are text: {brackets}
func.func @forward(%x: tensor<2xf32> {{fuser.range = array<f64: 3.0, 3.0>}}) -> tensor<2xf32>
    attributes {{note = "\\"{brackets}\\\\"}} {{
  %y = arith.mulf %x, %x : tensor<2xf32>
  return %y : tensor<2xf32>
}}
""".format(brackets="(" * 600)
SQUARES = "output0: f32 [2] = 9, 9\n"
MLIR_OPT = os.path.join(
    os.environ.get("MLIR_DIR", "/usr/lib/llvm-22/lib/cmake/mlir"), "../../../bin/mlir-opt"
)


def make_safetensors(tensors, data=b""):
    """Takes the shape and the offsets of each tensor."""
    header = json.dumps(
        {
            name: {"dtype": "F32", "shape": shape, "data_offsets": offsets}
            for name, (shape, offsets) in tensors.items()
        }
    )
    return struct.pack("<Q", len(header)) + header.encode() + data


def make_function(tensor="tensor<2xf32>", attributes="", body="", result="%x"):
    return f"""func.func @forward(%x: {tensor}) -> {tensor} attributes {{{attributes}}} {{
      {body}
      return {result} : {tensor}
    }}"""


@pytest.fixture
def shell(fuser, call, tmp_path, monkeypatch):
    """Runs a command line with bounded time and memory, and returns all that it printed."""
    (tmp_path / "model.json").write_text(JSON)
    (tmp_path / "model.mlir").write_text(MLIR)
    (tmp_path / "data").write_bytes(
        make_safetensors(
            {"x": ([1, 2], [0, 8]), "w": ([2], [8, 16])}, struct.pack("<4f", 1, 2, 3, 4)
        )
    )

    monkeypatch.setenv("PATH", str(fuser.parent), prepend=os.pathsep)

    def run(command, status=0):
        return call("bash", "-c", f"ulimit -Sv 4000000; {command}", status=status, timeout=100)

    return run


def test_mlir_as_people_save_it(shell, tmp_path):
    (tmp_path / "mon modèle.MLIR").write_text(MLIR, encoding="utf-8-sig", newline="\r\n")
    assert shell("fuser run 'mon modèle.MLIR' --device cpu").endswith(SQUARES)


@pytest.mark.parametrize("size", [4095, 4096, 65536])
def test_files_that_end_with_a_page(shell, tmp_path, size):
    (tmp_path / "padded.mlir").write_text(MLIR.ljust(size))
    assert shell("fuser run padded.mlir --device cpu").endswith(SQUARES)
    stream = "mkfifo pipe.mlir; cat padded.mlir > pipe.mlir & fuser run pipe.mlir --device cpu"
    assert shell(stream).endswith(SQUARES)


def test_bytecode_with_aligned_weights(shell, tmp_path):
    body = """%w = arith.constant dense_resource<w> : tensor<2xf32>
      %y = arith.mulf %w, %w : tensor<2xf32>"""
    weights = '{-# dialect_resources: {builtin: {w: "0x000100000000404000004040"}} #-}'
    (tmp_path / "weights.mlir").write_text(make_function(body=body, result="%y") + weights)
    shell(f"{MLIR_OPT} weights.mlir --emit-bytecode -o bytecode")
    assert shell("fuser run bytecode --device cpu").endswith(SQUARES)
    assert shell("cat bytecode | fuser run - --device cpu").endswith(SQUARES)
    assert "the bytecode is truncated" in shell("head -c -9 bytecode | fuser -", 1)


@pytest.mark.parametrize("form", ["mlir", "linalg"])
def test_emitted_ir_keeps_its_resources(shell, tmp_path, form):
    body = """%w = arith.constant dense_resource<w> : tensor<2xf32>
      %y = arith.mulf %w, %w : tensor<2xf32>"""
    weights = '{-# dialect_resources: {builtin: {w: "0x040000000000404000004040"}} #-}'
    (tmp_path / "weights.mlir").write_text(make_function(body=body, result="%y") + weights)
    shell(f"fuser weights.mlir --emit {form} -o again.mlir")
    assert shell("fuser run again.mlir --device cpu").endswith(SQUARES)


def test_one_stream_of_data_is_read_once_and_to_its_length(shell):
    command = "(cat data; yes) > pipe & fuser run model.json --inputs pipe --weights pipe"
    assert shell(f"mkfifo pipe; {command} --device cpu") == "output: f32 [1, 2] = 3, 8\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("yes | fuser -", "<stdin>: the stream is past the limit of 16777216 bytes"),
        ("fuser explain <(yes)", "the stream is past the limit of 16777216 bytes"),
        (
            r"ulimit -v 500000; (printf 'ML\xEFR'; yes) | fuser -",
            "<stdin>: cannot read: not enough host memory for ",
        ),
        ("fuser run model.json --device cpu --inputs <(yes)", "not a safetensors file"),
        ("fuser run model.json --device cpu --weights <(head -c -1 data)", "is truncated"),
        ("fuser run model.json --device cpu --weights <(cat huge; yes)", "stream needs 11529"),
        ("fuser run model.json --device cpu --inputs tall --dynamic rows", "rows, past the limit"),
        (
            "truncate -s 17G big.mlir; ulimit -v 20000000; fuser big.mlir",
            "past the limit of 17179869184 bytes",
        ),
        ("fuser - < model.mlir", "MLIR text needs a name that ends in .mlir"),
        ("fuser .", "cannot read: Is a directory"),
    ],
)
def test_refused_files(shell, tmp_path, command, cause):
    (tmp_path / "huge").write_bytes(make_safetensors({"w": ([2**58], [0, 2**60])}))
    (tmp_path / "tall").write_bytes(make_safetensors({"x": ([2**62, 0], [0, 0])}))
    if "tall" in command:
        (tmp_path / "model.json").write_text(JSON.replace("2]", "0]"))
    assert cause in shell(command, 1)


DEEP = "nested deeper than the limit of 500"
LARGE = "is past the limit of 2^40 elements"
BAD_MLIR = {
    "empty": ("// Nothing\n", "the file is empty"),
    "utf-16": (MLIR.encode("utf-16"), "the file is in UTF-16"),
    "zeroed": (MLIR.replace("  %y", "\0\0%y"), "a zero byte"),
    "regions": ("module {" * 50_000 + "}" * 50_000, DEEP),
    "lists": (make_function(attributes="a = " + "[" * 50_000 + "]" * 50_000), DEEP),
    "types": (make_function(attributes="a = " + "tuple<" * 50_000 + ">" * 50_000), DEEP),
    "signs": ("#a = affine_map<(i) -> (" + "-" * 50_000 + "i)>", DEEP),
    "remainders": ("#a = affine_map<(i) -> (i" + " mod 3" * 50_000 + ")>", DEEP),
    "aliases": (
        "#a0 = []\n"
        + "".join(f"#a{i + 1} = [#a{i}]\n" for i in range(501))
        + make_function(attributes="a = #a501"),
        DEEP,
    ),
    "rank": (make_function(f"tensor<{'1x' * 17}f32>"), "a rank of 17 is past the limit of 16"),
    "elements": (make_function(f"tensor<{2**40 + 1}xf32>"), LARGE),
    "overflow": (make_function(f"tensor<{2**32}x{2**32}x0xf32>"), LARGE),
    "hint": (make_function("tensor<?x8xf32>", f"fuser.rows_hint = {2**62}"), LARGE),
    "loops": (
        make_function(
            f"tensor<{2**32}xf32>",
            body=f"""%y = linalg.generic {{
              indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>,
                               affine_map<(i, j) -> (i)>],
              iterator_types = ["parallel", "reduction"]}}
              ins(%x, %x : tensor<{2**32}xf32>, tensor<{2**32}xf32>)
              outs(%x : tensor<{2**32}xf32>) {{
            ^bb0(%a: f32, %b: f32, %total: f32):
              %term = arith.subf %a, %b : f32
              %next = arith.addf %term, %total : f32
              linalg.yield %next : f32
            }} -> tensor<{2**32}xf32>""",
            result="%y",
        ),
        LARGE,
    ),
    "encoding": (make_function('tensor<2xf32, "sparse">'), "only ranked, dense tensors"),
    "blocks": (make_function(body="return %x : tensor<2xf32>\n^next:"), "of one block"),
    "name": (MLIR.replace("{fuser.", r'{fuser.name = "\FF", fuser.'), "is not UTF-8"),
}


@pytest.mark.parametrize("kind", BAD_MLIR)
def test_refused_mlir(shell, tmp_path, kind):
    text, cause = BAD_MLIR[kind]
    (tmp_path / "bad.mlir").write_bytes(text if isinstance(text, bytes) else text.encode())
    for command in ("compile --arch sm_90", "explain --arch sm_90", "check --device cpu"):
        assert cause in shell(f"fuser {command} bad.mlir", 1)


def test_too_many_mlir_ops(shell, tmp_path):
    (tmp_path / "long.mlir").write_text('"a.b"():()->()\n' * 1_000_001)
    assert "long.mlir:1000001:1: error: more ops than the limit" in shell("fuser long.mlir", 1)
    assert "not enough host memory" in shell("ulimit -d 50000; fuser long.mlir", 1)


def test_mlir_at_the_limits(shell, tmp_path):
    nest = "scf.execute_region {" * 495 + "scf.yield }" * 495
    tensor = f"tensor<{'1x' * 15}{2**40}xf32>"
    (tmp_path / "large.mlir").write_text(make_function(tensor, body=nest))
    assert tensor in shell("fuser large.mlir --emit linalg")


def test_long_chains_need_no_deep_stack(shell, tmp_path):
    count = 5000
    sums = "\n".join(f"%v{i + 1} = arith.addf %v{i}, %v0 : f32" for i in range(count))
    body = f"""%y = linalg.generic {{
          indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
          outs(%x : tensor<2xf32>) {{
        ^bb0(%v0: f32):
          {sums}
          linalg.yield %v{count} : f32
        }} -> tensor<2xf32>"""
    ones = "%x: tensor<2xf32> {fuser.range = array<f64: 1.0, 1.0>}"
    text = make_function(body=body, result="%y").replace("%x: tensor<2xf32>", ones)
    (tmp_path / "sums.mlir").write_text(text)
    assert "= 5001, 5001" in shell("ulimit -s 1024; fuser run sums.mlir --device cpu")

    sizes = "\n".join(f"%v{i + 1} = arith.addi %v{i}, %v0 : index" for i in range(count))
    body = f"""%v0 = arith.constant 0 : index
        {sizes}
        %y = tensor.extract_slice %x[0] [%v{count}] [1] : tensor<?xf32> to tensor<?xf32>"""
    (tmp_path / "sizes.mlir").write_text(make_function("tensor<?xf32>", body=body, result="%y"))
    assert "extract_slice" in shell("ulimit -s 1024; fuser sizes.mlir --emit linalg")


@pytest.mark.parametrize("name", ["my%20models/100%.cu", "n" * 252 + ".cu"], ids=["%", "long"])
def test_output_paths(shell, tmp_path, name):
    (tmp_path / "my%20models").mkdir()
    shell(f"fuser model.json --arch sm_90 -o {name}")
    assert (tmp_path / name).read_text() == shell("fuser model.json --arch sm_90")
    assert not list(tmp_path.rglob(".*"))


def test_outputs_keep_their_links_and_permissions(shell, tmp_path):
    write = "fuser model.json --emit mlir -o link"
    shell(f"umask 022; ln -s private link; {write} && chmod 600 private && {write}")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("-o old --constants old", 2),
        ("-o missing/new --constants old", 1),
        ("-o . --constants old", 1),
        ("-o old --constants missing/new", 1),
    ],
)
def test_a_failure_keeps_both_outputs(shell, tmp_path, flags, status):
    shell(f"echo old > old; fuser model.mlir --arch sm_90 {flags}", status)
    assert (tmp_path / "old").read_text() == "old\n"
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize(
    "command",
    [
        "compile model.json -o model.json",
        "compile model.mlir --emit mlir -o folder/../model.mlir",
        "compile model.mlir --constants $PWD/model.mlir",
        "compile link -o model.json",
        "compile - -o link < model.json",
        "compile model.json >> model.json",
        "compile model.mlir -o new --constants ./new",
        "compile model.mlir -o dangling --constants folder/new",
        "compile model.mlir --constants data >> data",
        "run model.json -o link",
        "run model.json --inputs data -o ./data",
        "run model.json --weights data -o hard",
    ],
)
def test_no_output_overwrites_another_file_of_the_command(shell, tmp_path, command):
    shell("mkdir folder; ln -s model.json link; ln data hard; ln -s folder/new dangling")

    def read_all():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = read_all()
    assert "it needs a file of its own" in shell(f"fuser {command}", 2)
    assert read_all() == before


@pytest.mark.parametrize("model", ["dump/00-input.mlir", "model.mlir"])
def test_no_dump_overwrites_the_model(shell, tmp_path, model):
    shell("mkdir dump; ln -s ../model.mlir dump/00-input.mlir")
    output = shell(f"fuser explain {model} --arch sm_90 --dump-dir dump/.", 1)
    assert f"the dump 00-input.mlir would replace {model}" in output
    assert (tmp_path / "model.mlir").read_text() == MLIR


def test_data_in_several_files(shell, tmp_path):
    model = json.loads(JSON)
    model["params"]["b"] = [2]
    model["ops"].append({"op": "add", "other": "b"})
    (tmp_path / "model.json").write_text(json.dumps(model))
    for name in ("b", "other"):
        tensors = {name: ([2], [0, 8]), "unused": ([2], [0, 8])}
        (tmp_path / name).write_bytes(make_safetensors(tensors, struct.pack("<2f", 10, 20)))

    run = "fuser run model.json --device cpu --inputs data --inputs other --weights data"
    assert shell(f"{run} --weights b --weights other") == "output: f32 [1, 2] = 13, 28\n"
    assert "'b' is in none of data, other" in shell(f"{run} --weights other", 1)
    assert "'b' is given twice, in b and copy" in shell(
        f"cp b copy; {run} --weights b --weights copy", 1
    )


@pytest.mark.parametrize(
    ("option", "first", "second"),
    [
        ("--size", "rows=2", "rows=3"),
        ("--precision", "fp32", "tf32"),
        ("--arch", "sm_90", "sm_80"),
        ("--emit", "mlir", "cuda"),
        ("--dump-dir", "a", "b"),
        ("--constants", "a", "b"),
        ("-o", "a", "b"),
    ],
)
def test_no_option_replaces_itself(shell, option, first, second):
    command = f"fuser model.json {option} {first} {option}"
    assert f"error: {option} " in shell(f"{command} {second}", 2)
    shell(f"{command} {first}")


def test_cache_entries_that_cannot_be_read(shell, emulator):
    run = "FUSER_CACHE_DIR=cache fuser run model.mlir --device cuda"
    shell(run)
    for damage in ("truncate -s 5G $entry", "rm $entry; mkfifo $entry"):
        output = shell(f"entry=$(ls cache/kernels/llvmcache-*); {damage}; {run}")
        assert "compiled 1 kernel" in output
        assert output.endswith(SQUARES)
    assert "compiled" not in shell(run)
