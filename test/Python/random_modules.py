"""Small random modules, whose sizes are alike on purpose so that rows are easy to mistake."""

import random

import torch
import torch.nn.functional as F
from torch import nn

SIZES = [1, 2, 2, 3, 4, 4, 6]


class RandomModule(nn.Module):
    """Draws lines of Python while it runs them on `inputs`, and keeps those that PyTorch takes."""

    def __init__(self, seed, inputs):
        super().__init__()
        self.choose, self.params, self.lines = random.Random(seed), nn.ParameterList(), []
        names = {"torch": torch, "F": F, "p": self.params}
        values = {f"x{index}": x.clone() for index, x in enumerate(inputs)}
        length = self.choose.randint(3, 8)
        while len(self.lines) < length:
            recent = list(values)[-1:] * 2 * len(values)
            name = self.choose.choice([*values, *recent])
            try:
                text = self.draw(name, values[name], values)
                with torch.no_grad():
                    value = eval(text, names | values)
            except (RuntimeError, ValueError, IndexError, ZeroDivisionError):
                continue
            if 0 < value.numel() < 2000:
                self.lines.append(f"v{len(values)} = {text}")
                values[f"v{len(values)}"] = value
        results = ", ".join([list(values)[-1], self.choose.choice(list(values))])
        arguments = ", ".join(list(values)[: len(inputs)])
        self.text = "\n    ".join([f"def run(p, {arguments}):", *self.lines, f"return {results}"])
        exec(self.text, names)
        self.run = names["run"]

    def forward(self, *inputs):
        return self.run(self.params, *inputs)

    def param(self, *shape):
        self.params.append(torch.rand(shape) + 0.25 if len(shape) < 2 else torch.randn(shape) / 2)
        return f"p[{len(self.params) - 1}]"

    def draw(self, x, value, values):
        pick, param, shape = self.choose.choice, self.param, value.shape
        rank, n, flag = len(shape), pick(SIZES), pick([True, False])
        d, e = (self.choose.randrange(-rank, rank) if rank else 0 for _ in range(2))
        y = pick(list(values))
        binary = pick(["add", "sub", "mul", "maximum", "rsub"])
        reduction = pick(["sum", "mean", "amax", "amin", "logsumexp"])
        products = [
            lambda: f"F.linear({x}, {param(n, shape[-1])}, {param(n)})",
            lambda: f"{x} @ {param(shape[-1], n)}",
            lambda: f"{x} @ {param(shape[-1])}",
            lambda: f"{param(n, shape[-2])} @ {x}",
            lambda: f"{x} @ {param(shape[-3], shape[-1], n)}",
            lambda: f"{param(shape[-3], n, shape[-2])} @ {x}",
            lambda: f"{x} @ {y}.mT",
            lambda: f"torch.addmm({y}, {x}, {param(shape[-1], n)}, beta={pick([1, 2])})",
            lambda: f"{x}.expand({n}, -1, -1).bmm({param(shape[-1], 2)}.expand({n}, -1, -1))",
        ]
        others = [
            lambda: f"{x}.{pick(['tanh', 'relu', 'sigmoid', 'neg', 'clone', 'contiguous'])}()",
            lambda: f"torch.{binary}({x}, {y})",
            lambda: f"torch.{binary}({y}, {x})",
            lambda: f"{x}.sub({y}.expand_as({x}), alpha=3)",
            lambda: f"torch.{binary}({x}, {param(*(pick([1, size]) for size in shape[d:]))})",
            lambda: f"{x} * {x}.size({d})",
            lambda: f"{x}.{pick(['add_', 'mul_', 'copy_'])}({y}.tanh())",
            lambda: f"{x}.{reduction}({d}, {flag})",
            lambda: f"{x}.{reduction}(({d}, {e}), {flag})",
            lambda: f"{x} - {x}.{reduction}({d}, True)",
            lambda: f"{x}.var({d}, correction=0.5, keepdim={flag})",
            lambda: f"{x}.max({d})[0]",
            lambda: f"{x}.{pick(['softmax', 'log_softmax', 'cumsum'])}({d})",
            lambda: f"{x}.transpose({d}, {e})",
            lambda: f"{x}.movedim({d}, {e})",
            lambda: f"{x}.flatten({d}, {e})",
            lambda: f"{x}.unflatten({d}, {pick([(n, -1), (-1, n)])})",
            lambda: f"{x}.reshape({pick([(n, -1), (-1, n), (-1, n, 2), (2, -1, n)])})",
            lambda: f"{x}.unsqueeze({d})",
            lambda: f"{x}.squeeze({d})",
            lambda: f"{x}.select({d}, {pick([0, 1, -1])})",
            lambda: f"{x}[..., {pick(['1:', ':-1', '-2:', '::2', ':9', '-9:1'])}]",
            lambda: f"{x}.chunk(2, {d})[-1]",
            lambda: f"torch.{pick(['cat', 'stack'])}([{x}, {pick([x, y])}], {d})",
            lambda: f"torch.cat([{param(*shape)}, {x}], {d})",
            lambda: f"F.layer_norm({x}, {tuple(shape[d:])}, {param(*shape[d:])}, eps=0.1)",
            lambda: f"F.rms_norm({x}, {tuple(shape[d:])}, eps=0.1)",
            lambda: f"F.group_norm({x}, {pick([1, 2])}, {pick([None, param(shape[1])])}, eps=0.1)",
            lambda: f"F.instance_norm({x}, eps=0.1)",
            lambda: f"F.batch_norm({x}, None, None, training=True, eps=0.1)",
            lambda: f"F.batch_norm({x}, {param(shape[1])}.data, {param(shape[1])}.data)",
            lambda: f"F.{pick(['avg', 'max'])}_pool1d({x}, 2, {pick([1, 2])}, {int(flag)})",
        ]
        return pick(products if not self.lines or self.choose.random() < 0.2 else others)()
