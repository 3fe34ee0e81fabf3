"""Raises and lowers single ops, and runs them before and after on each pair of special values."""

import math

import torch
from runner import assert_agree, optimize, run

VALUES = torch.tensor([math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 2.5, -0.25])
PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
EXTREMA = ["maxnumf", "minnumf", "maximumf", "minimumf"]
NAN, INFINITY, MINUS_INFINITY = "0x7FC00000", "0x7F800000", "0xFF800000"

BODIES = [
    *(
        f"""%c = arith.cmpf {predicate}, %a, %b : !row
        %y = arith.select %c, %a, %b : tensor<81xi1>, !row"""
        for predicate in PREDICATES.split()
    ),
    *(f"%y = arith.{name} %a, %b : !row" for name in EXTREMA),
    *(
        f"""%start = arith.constant dense<{start}> : !row
        %both = tensor.concat dim(0) %a, %b : (!row, !row) -> tensor<162xf32>
        %rows = tensor.expand_shape %both [[0, 1]] output_shape [2, 81]
          : tensor<162xf32> into tensor<2x81xf32>
        %y = linalg.reduce {{arith.{name}}} ins(%rows : tensor<2x81xf32>) outs(%start : !row)
          dimensions = [0]"""
        for name in [*EXTREMA, "addf"]
        for start in ("0.5", NAN, INFINITY, MINUS_INFINITY)
    ),
    *(
        f"""%exponent = arith.constant dense<{exponent}> : !row
        %y = math.powf %a, %exponent : !row"""
        for exponent in ("0.0", "1.0", "-1.0", "0.5", "-0.5", "2.0", "3.0", "2.5", INFINITY)
    ),
]


def test_single_ops():
    functions = "".join(
        f"func.func @f{i}(%a: !row, %b: !row) -> !row {{\n{body}\nreturn %y : !row\n}}\n"
        for i, body in enumerate(BODIES)
    )
    module = optimize(f"!row = tensor<81xf32>\n{functions}", "")
    raised = optimize(module, "func.func(fuser-raise-linalg)")
    assert not any(f"= {dialect}." in raised for dialect in ("arith", "math", "linalg"))
    lowered = optimize(raised, "func.func(fuser-simplify,fuser-lower-to-linalg)")
    calls = [(f"f{i}", torch.cartesian_prod(VALUES, VALUES).T) for i in range(len(BODIES))]
    assert_agree(run(lowered, calls), run(module, calls))
