"""Convolutions, pools and resampling with open batches and pixels: one program for all sizes."""

import re

import pytest
from edges import OWN, in_windows

IMAGE = ["--dynamic=batch", "--dynamic=height", "--dynamic=width"]


def op(kind, **keys):
    return {"op": kind, **keys}


def model(*ops, axes=("height", "width")):
    return {
        "sizes": {"batch": 8} | dict.fromkeys(axes, 64),
        "inputs": {"x": ["batch", 16, *axes]},
        "params": {"w": [16, 16, *[3 for _ in axes]], "b": [16]},
        "ops": list(ops),
    }


CONV = op("conv2d", weight="w", bias="b")
IMAGES = {
    "pooled": model(CONV, op("relu"), op("max_pool2d", kernel_size=2), op("mean", dim=[2, 3])),
    "normed": model(
        op("conv_transpose2d", weight="w", stride=2, padding=1), op("group_norm", num_groups=4)
    ),
    "resampled": model(
        op("pad", pad=[2, 1, 1, 1], mode="reflect"),
        CONV | {"stride": 2},
        op("interpolate", scale_factor=3, mode="bilinear"),
        op("pixel_shuffle", upscale_factor=2),
        op("pad", pad=[0, 3, -1, 1]),
        op("adaptive_avg_pool2d", output_size=[5, 3]),
    ),
}


@pytest.mark.parametrize("name", IMAGES)
def test_one_program_is_right_at_every_resolution(gpu, exercise, name):
    output = exercise(IMAGES[name], *IMAGE, "--rows=0x9x9,1x4x4,3x7x21,2x18x5,2x9x72", "--runs=1")
    assert "convolution in" in output
    assert len(re.findall(r"x\d+ rows, output", output)) == 5


def test_one_program_is_right_at_every_length(gpu, exercise):
    ops = op("pad", pad=[4, 0]), op("conv1d", weight="w", dilation=2), op("gelu")
    line = model(*ops, op("conv1d", weight="w", stride=2, padding=1), axes=["length"])
    output = exercise(line, "--dynamic=length", "--rows=1,2,63,64,257", "--runs=1")
    # The first layer has a second kernel, for the lengths that TMA does not take.
    assert (output.count("convolution in"), output.count(", gathered")) == (3, 1)
    assert "window" not in output
    assert len(re.findall(r"\d rows, output", output)) == 5


def test_windows_are_right_at_every_resolution(gpu, exercise):
    layer = in_windows([8, "height", "width", 24], [16, 24, 3, 2], stride=[2, 1], dtype="f16")
    layer["sizes"] |= {"height": 64, "width": 64}
    output = exercise(layer, *IMAGE, OWN, "--rows=0x9x9,1x3x2,3x7x21,2x18x5,2x9x140", "--runs=1")
    assert "in windows" in output
    assert len(re.findall(r"x\d+ rows, output", output)) == 5


@pytest.mark.without_gpu
def test_c_functions_load_windows_in_either_direction(build_caller, call):
    layer = in_windows([4096, 9, 13, 64], [64, 64, 1, 1], "relu", stride=2)
    layer["ops"].insert(0, op("neg"))
    flags = "--dynamic=batch", "--precision=tf32", "--disable-rule=all"
    text = build_caller("windows.cu", layer, *flags)
    assert all(word in text for word in ("/*lower=*/", "Argument(0LL)", "Argument(1LL)"))
    assert call("./a.out") == "0 wrong\n"


@pytest.mark.without_gpu
def test_c_functions_derive_the_result_and_refuse_a_small_input(build_caller, call):
    ops = op("pad", pad=[2, 0, 0, 0]), op("max_pool2d", kernel_size=[3, 2], stride=[2, 1])
    sizes = {"height": 9, "width": 9}
    pool = {"sizes": sizes, "inputs": {"x": [1, "height", "width"]}, "ops": ops}
    build_caller("open_images.cu", pool, *IMAGE[1:])
    assert call("./a.out").splitlines() == [
        "3 x 1: right",
        "12 x 37: right",
        "2 x 9: invalid",
        "9 x 0: invalid",
    ]
