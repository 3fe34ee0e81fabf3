"""The plugin keeps what a module says about its arithmetic: roundings, and `fastmath` flags."""

import re

import pytest
import torch
from runner import assert_agree, optimize, run

PIPELINES = [
    "func.func(fuser-raise-linalg,fuser-lower-to-linalg)",
    "fuser-linalg{params=1}",
    "fuser-linalg{params=1 widen-prepare}",
]


def make_module(body):
    """`body` makes %z from the product %y. A rule fires on the function's second result."""
    return optimize(
        f"""!t = tensor<4x4xf32>
        func.func @f(%x: !t, %w: !t) -> (!t, !t) {{
          %zero = arith.constant dense<0.0> : !t
          %y = linalg.matmul ins(%x, %w : !t, !t) outs(%zero : !t) -> !t
          {body}
          %other = linalg.matmul ins(%z, %w : !t, !t) outs(%zero : !t) -> !t
          %negated = arith.negf %other : !t
          return %z, %negated : !t, !t
        }}""",
        "",
    )


ROUNDINGS = {
    "of a product": """%c = arith.constant dense<12582912.0> : !t
        %up = arith.addf %y, %c : !t
        %z = arith.subf %up, %c : !t""",
    "of a parameter": """%c = arith.constant dense<12582912.0> : !t
        %scaled = arith.addf %w, %w : !t
        %up = arith.addf %scaled, %c : !t
        %rounded = arith.subf %up, %c : !t
        %z = arith.mulf %x, %rounded : !t""",
    "of a constant": """%c = arith.constant dense<12582912.0> : tensor<4xf32>
        %k = arith.constant dense<[0.3, 1.7, -2.2, 5.6]> : tensor<4xf32>
        %up = arith.addf %k, %c : tensor<4xf32>
        %rounded = arith.subf %up, %c : tensor<4xf32>
        %z = linalg.broadcast ins(%rounded : tensor<4xf32>) outs(%zero : !t) dimensions = [0]""",
    "the error of a square": """%square = arith.mulf %x, %x : !t
        %minus = arith.negf %square : !t
        %z = math.fma %x, %x, %minus : !t""",
}


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("body", ROUNDINGS.values(), ids=ROUNDINGS)
def test_roundings_stay(body, pipeline):
    module = make_module(body)
    rewritten = optimize(module, pipeline)
    assert rewritten != module
    torch.manual_seed(0)
    calls = [("f", [torch.randn(4, 4) * 9, torch.eye(4) * 0.7])]
    got, wanted = run(rewritten, calls), run(module, calls)
    assert wanted[0].any()
    assert torch.equal(got[0], wanted[0])
    assert_agree(got, wanted)


def reduction(combiner, start="0.0"):
    return f"""%start = arith.constant dense<{start}> : tensor<4xf32>
        %r = linalg.reduce ins(%y : !t) outs(%start : tensor<4xf32>) dimensions = [1]
          (%a: f32, %b: f32) {{
            %c = {combiner.replace(" ", " %a, %b ")} : f32
            linalg.yield %c : f32
          }}
        %z = linalg.broadcast ins(%r : tensor<4xf32>) outs(%zero : !t) dimensions = [0]"""


#: Each body, and the ops that have flags afterwards.
FLAGS = {
    "elementwise": (
        """%e = math.exp %y fastmath<afn> : !t
        %z = arith.mulf %e, %x fastmath<fast> : !t""",
        {("math.exp", "afn"), ("arith.mulf", "fast")},
    ),
    "within a spelled function": (
        """%one = arith.constant dense<1.0> : !t
        %n = arith.negf %y : !t
        %e = math.exp %n fastmath<afn> : !t
        %d = arith.addf %one, %e : !t
        %z = arith.divf %one, %d fastmath<arcp> : !t""",
        {("math.exp", "afn"), ("arith.divf", "arcp")},
    ),
    "comparison": (
        """%c = arith.cmpf olt, %y, %x fastmath<nnan> : !t
        %z = arith.select %c, %x, %w : tensor<4x4xi1>, !t""",
        {("arith.cmpf", "nnan")},
    ),
    "sum": (reduction("arith.addf fastmath<reassoc>"), {("arith.addf", "reassoc")}),
    "maximum from a number": (
        reduction("arith.maximumf fastmath<ninf,nsz>"),
        {("arith.maximumf", "nsz"), ("arith.maximumf", "ninf,nsz")},
    ),
    "product": (
        """%p = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"],
          indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                           affine_map<(i, j, k) -> (i, j)>]}
          ins(%x, %x : !t, !t) outs(%zero : !t) {
        ^bb0(%a: f32, %b: f32, %total: f32):
          %term = arith.mulf %a, %b fastmath<contract> : f32
          %next = arith.addf %total, %term fastmath<contract> : f32
          linalg.yield %next : f32
        } -> !t
        %z = math.tanh %p : !t""",
        {("arith.mulf", "contract"), ("arith.addf", "contract")},
    ),
}


@pytest.mark.parametrize("pipeline", PIPELINES[:2])
@pytest.mark.parametrize(("body", "flagged"), FLAGS.values(), ids=FLAGS)
def test_fastmath_flags_stay_on_their_ops(body, flagged, pipeline):
    module = make_module(body)
    rewritten = optimize(module, pipeline)
    assert rewritten != module
    assert set(re.findall(r"= (\S+) .*fastmath<(.*?)>", rewritten)) == flagged
    torch.manual_seed(0)
    calls = [("f", [torch.rand(4, 4), torch.rand(4, 4)])]
    assert_agree(run(rewritten, calls), run(module, calls))
