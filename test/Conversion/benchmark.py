"""Times torch-mlir's export of 051 under mlir-runner, with and without the plugin.

The weights are arguments and nothing is split off, so each call sums the weight's columns too.
Both versions become the same plain loops, at -O3, on one core.
"""

import statistics
from pathlib import Path

import torch
from runner import assert_agree, execute, get_signatures, optimize, parse_type, run, spell_argument

MODEL = Path(__file__).parent / "Inputs/torch-mlir/timed/051.mlir"
CALLS = 9


def measure_seconds(module, tensors):
    """Returns the median processor time of a call, which other programs do not add to."""
    takes, [gives] = get_signatures(module)["forward"]
    arguments = [f"%in{i}" for i in range(len(takes))]
    call = f"""
        %start_N = call @clock() : () -> i64
        %out_N = call @forward({", ".join(arguments)}) : ({", ".join(takes)}) -> {gives}
        call @keep(%out_N) : ({gives}) -> ()
        %end_N = call @clock() : () -> i64
        %microseconds_N = arith.subi %end_N, %start_N : i64
        call @printI64(%microseconds_N) : (i64) -> ()
        call @printNewline() : () -> ()"""
    output = execute(
        module,
        f"""func.func private @clock() -> i64
        func.func private @printI64(i64)
        func.func private @printNewline()
        func.func private @printMemrefShapeF32(tensor<*xf32> {{bufferization.access = "read"}})
          attributes {{llvm.emit_c_interface}}
        // Lets the result escape, so that no part of it can be optimized away.
        func.func private @keep(%result: {gives}) {{
          %any = tensor.cast %result : {gives} to tensor<*xf32>
          call @printMemrefShapeF32(%any) : (tensor<*xf32>) -> ()
          return
        }}
        func.func @main() {{
          {"".join(map(spell_argument, arguments, takes, tensors))}
          {"".join(call.replace("_N", str(index)) for index in range(CALLS))}
          return
        }}""",
        "-O3",
    )
    return statistics.median(int(line) / 1e6 for line in output.splitlines() if line[0].isdigit())


def main():
    before = optimize(MODEL.read_text(), "")
    after = optimize(before, "fuser-linalg")
    torch.manual_seed(0)
    shapes = [parse_type(name)[0] for name in get_signatures(before)["forward"][0]]
    tensors = [torch.rand(shape) * 2 - 1 for shape in shapes]
    assert_agree(run(after, [("forward", tensors)]), run(before, [("forward", tensors)]))

    slow, fast = measure_seconds(before, tensors), measure_seconds(after, tensors)
    print(
        f"without the plugin {slow * 1e3:.1f} ms, with it {fast * 1e3:.2f} ms: {slow / fast:.0f}x"
    )


if __name__ == "__main__":
    main()
