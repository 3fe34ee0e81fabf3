"""What the Python tests share: the program under test and the device that it runs on."""

import os
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--device", choices=["cpu", "cuda"], default="cpu", help="where models run")


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("--device")


@pytest.fixture(scope="session")
def fuser():
    build = os.environ.get("FUSER_BUILD_DIR", Path(__file__).parents[1] / "build")
    return Path(build).resolve() / "bin" / "fuser"
