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
    """Returns the median time of a call."""
    takes, [gives] = get_signatures(module)["forward"]
    arguments = [f"%in{i}" for i in range(len(takes))]
    call = f"""
        %start_N = call @rtclock() : () -> f64
        %out_N = call @forward({", ".join(arguments)}) : ({", ".join(takes)}) -> {gives}
        call @keep(%out_N) : ({gives}) -> ()
        %end_N = call @rtclock() : () -> f64
        %seconds_N = arith.subf %end_N, %start_N : f64
        call @printF64(%seconds_N) : (f64) -> ()
        call @printNewline() : () -> ()"""
    output = execute(
        module,
        f"""func.func private @rtclock() -> f64
        func.func private @printF64(f64)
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
    return statistics.median(float(line) for line in output.splitlines() if line[0].isdigit())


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
