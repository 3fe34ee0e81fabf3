"""Raises and lowers random chains of linalg.generic, and runs them before and after."""

import random

import pytest
import torch
from runner import assert_agree, get_signatures, optimize, parse_type, run

ROWS = 3

COMBINERS = ["addf"] * 4 + ["maximumf", "minimumf", "maxnumf"]


def spell_type(shape):
    return "tensor<" + "".join(f"{size}x" for size in shape) + "f32>"


class Function:
    """A function under construction, whose first argument has the row count."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.arguments = [["?"]]
        self.lines = [
            "%c0 = arith.constant 0 : index",
            "%rows = tensor.dim %arg0, %c0 : tensor<?xf32>",
        ]

    def add(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def add_argument(self, shape):
        self.arguments.append(shape)
        return f"%arg{len(self.arguments) - 1}"

    def add_fill(self, shape, number):
        name = spell_type(shape)
        empty = self.add(f"tensor.empty({', '.join(['%rows'] * shape.count('?'))}) : {name}")
        scalar = self.add(f"arith.constant {number} : f32")
        return self.add(f"linalg.fill ins({scalar} : f32) outs({empty} : {name}) -> {name}")

    def pick_indices(self, loops, needed=()):
        """Some of the loops in any order, and maybe a dimension of size 1 that has none."""
        indices = [loop for loop in loops if loop in needed or self.random.random() < 0.6]
        indices += ["0"] * (self.random.random() < 0.2)
        return self.random.sample(indices, len(indices))

    def add_generic(self, value, shape):
        """Returns an op on `value` and one more operand, and the shape of its result."""
        choose = self.random.choice
        sizes = [*shape, *(choose([1, 2, 3, "?"]) for _ in range(choose([0, 1, 2])))][
            : max(4, len(shape))
        ]
        loops = {f"d{i}": size for i, size in enumerate(sizes)}
        first = list(loops)[: len(shape)]
        kept = self.pick_indices(loops)
        second = self.pick_indices(loops, needed=loops.keys() - {*first, *kept})
        other_shape, kept_shape = ([loops.get(i, 1) for i in it] for it in (second, kept))
        other = (
            self.add_fill(other_shape, "0.5")
            if self.random.random() < 0.2
            else self.add_argument(other_shape)
        )
        start = (
            self.add_argument(kept_shape)
            if self.random.random() < 0.2
            else self.add_fill(kept_shape, choose(["0.0", "0.0", "1.0"]))
        )

        order = self.random.sample(list(loops), len(loops))
        maps = ", ".join(
            f"affine_map<({', '.join(order)}) -> ({', '.join(it)})>" for it in (first, second, kept)
        )
        kinds = ", ".join('"parallel"' if loop in kept else '"reduction"' for loop in order)
        combiner = "addf" if loops.keys() <= set(kept) else choose(COMBINERS)
        return self.add(
            f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
              ins({value}, {other} : {spell_type(shape)}, {spell_type(other_shape)})
              outs({start} : {spell_type(kept_shape)}) {{
            ^bb0(%a: f32, %b: f32, %total: f32):
              %term = arith.{choose(["mulf", "mulf", "subf"])} %a, %b : f32
              %next = arith.{combiner} %total, %term : f32
              linalg.yield %next : f32
            }} -> {spell_type(kept_shape)}"""
        ), kept_shape

    def spell(self, name):
        shape = [self.random.choice([1, 2, 4, "?"]) for _ in range(self.random.randrange(4))]
        value = self.add_argument(shape)
        for _ in range(3):
            value, shape = self.add_generic(value, shape)
        arguments = ", ".join(
            f"%arg{i}: {spell_type(it)}" + " {fuser.param}" * (i > 1 and "?" not in it)
            for i, it in enumerate(self.arguments)
        )
        body = "\n".join([*self.lines, f"return {value} : {spell_type(shape)}"])
        return f"func.func @{name}({arguments}) -> {spell_type(shape)} {{\n{body}\n}}\n"


@pytest.mark.parametrize("first_seed", [0, 40])
def test_random_chains(first_seed):
    seeds = range(first_seed, first_seed + 40)
    module = optimize("".join(Function(seed).spell(f"seed{seed}") for seed in seeds), "")
    torch.manual_seed(0)
    calls = [
        (function, [torch.rand(parse_type(name, ROWS)[0]) - 0.5 for name in types])
        for function, (types, _) in get_signatures(module).items()
    ]
    raised = optimize(module, "func.func(fuser-raise-linalg)")
    assert raised.count("linalg.generic") < module.count("linalg.generic") / 2
    expected = run(module, calls)
    assert_agree(run(optimize(raised, "func.func(fuser-lower-to-linalg)"), calls), expected)
    assert_agree(run(optimize(module, "fuser-linalg"), calls), expected)
