"""Short chains with odd sizes, dilation, groups or one dimension. Nothing was tuned on them."""

from collections.abc import Callable
from functools import partial

import torch
from networks import Example, Function, Make
from torch import nn


def chain(shape: tuple[int, ...], layers: Callable[[], list[nn.Module]]) -> Example:
    return nn.Sequential(*layers()), (torch.randn(shape),)


def over(dims: int | tuple[int, ...], reduce: Callable[..., torch.Tensor]) -> nn.Module:
    return Function(lambda x: reduce(x, dims))


LAYERS: dict[str, tuple[tuple[int, ...], Callable[[], list[nn.Module]]]] = {
    "line_gelu": ((48, 40, 6001), lambda: [nn.Conv1d(40, 72, 5), nn.GELU()]),
    "line_dilated": ((24, 96, 8190), lambda: [nn.Conv1d(96, 96, 3, dilation=9), nn.Tanh()]),
    "line_strided": ((64, 1, 48000), lambda: [nn.Conv1d(1, 56, 11, 5), nn.GroupNorm(7, 56)]),
    "line_pooled": ((96, 12, 4999), lambda: [nn.Conv1d(12, 48, 7), nn.ReLU(), nn.MaxPool1d(3)]),
    "line_transposed": ((32, 80, 1501), lambda: [nn.ConvTranspose1d(80, 40, 8, 4), nn.ELU()]),
    "line_depthwise": ((32, 200, 3001), lambda: [nn.Conv1d(200, 200, 15, groups=200), nn.SiLU()]),
    "image_odd": ((61, 19, 101, 93), lambda: [nn.Conv2d(19, 45, 3, padding=1), nn.Hardswish()]),
    "image_dilated": ((24, 48, 97, 97), lambda: [nn.Conv2d(48, 80, 3, dilation=4), nn.ReLU()]),
    "image_grouped": ((40, 96, 58, 62), lambda: [nn.Conv2d(96, 192, 3, groups=4), nn.Mish()]),
    "image_oblong": ((48, 24, 75, 130), lambda: [nn.Conv2d(24, 56, (1, 7)), nn.Softmax(1)]),
    "image_stem": (
        (56, 3, 231, 231),
        lambda: [nn.Conv2d(3, 40, 5, 2), nn.BatchNorm2d(40), nn.ReLU(), nn.MaxPool2d(3, 2)],
    ),
    "image_small": ((200, 160, 15, 15), lambda: [nn.Conv2d(160, 224, 3), nn.LeakyReLU()]),
    "image_normed": ((36, 20, 110, 86), lambda: [nn.Conv2d(20, 60, 3), nn.InstanceNorm2d(60)]),
    "image_averaged": (
        (72, 10, 123, 77),
        lambda: [nn.Conv2d(10, 88, 3), nn.GELU(), over((2, 3), torch.mean)],
    ),
    "image_transposed": (
        (28, 72, 45, 51),
        lambda: [nn.ConvTranspose2d(72, 36, 4, 2, 1), nn.Sigmoid()],
    ),
    "image_separable": (
        (44, 56, 83, 83),
        lambda: [nn.Conv2d(56, 56, 5, groups=56), nn.ReLU6(), nn.Conv2d(56, 104, 1)],
    ),
    "volume_odd": ((10, 5, 27, 45, 51), lambda: [nn.Conv3d(5, 28, 3), nn.Softplus()]),
    "volume_dilated": (
        (6, 24, 22, 41, 41),
        lambda: [nn.Conv3d(24, 40, 3, dilation=(1, 2, 2)), over(1, torch.amax)],
    ),
    "volume_grouped": (
        (8, 48, 14, 38, 38),
        lambda: [nn.Conv3d(48, 48, 3, groups=3), nn.ReLU(), nn.AvgPool3d(2)],
    ),
    "volume_transposed": (
        (6, 40, 11, 23, 23),
        lambda: [nn.ConvTranspose3d(40, 20, 3, 2), nn.Tanh()],
    ),
}

CHAINS: dict[str, Make] = {name: partial(chain, *parts) for name, parts in LAYERS.items()}
