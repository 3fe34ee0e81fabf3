"""What the Python tests share: the program under test, a way to call it, and its device."""

import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("FUSER_BUILD_DIR", Path(__file__).parents[1] / "build")).resolve()


def pytest_addoption(parser):
    parser.addoption(
        "--device", choices=["cpu", "cuda", "emulator"], default="cpu", help="where models run"
    )
    parser.addoption("--random-models", type=int, default=500, help="how many meet PyTorch")


def pytest_configure(config):
    config.addinivalue_line("markers", "emulated: with --device cpu, runs on the emulator too")
    config.addinivalue_line("markers", "without_gpu: has nothing to do on a GPU")


def pytest_generate_tests(metafunc):
    is_marked = metafunc.definition.get_closest_marker("emulated")
    if is_marked and metafunc.config.getoption("--device") == "cpu":
        metafunc.parametrize("device", ["cpu", "emulator"], indirect=True)


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def fuser():
    return BUILD / "bin/fuser"


@pytest.fixture
def call(tmp_path):
    """Returns a function that runs a command in a folder of the test's and gives all it printed."""

    def run(*command, status=0, timeout=300):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=timeout,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    return run


@pytest.fixture
def emulator(monkeypatch):
    """Makes the programs that a test starts see an emulated GPU."""
    folder = BUILD / "test/Emulator"
    if not (folder / "libcuda.so.1").exists():
        pytest.skip("the GPU emulator is not built")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("FUSER_CACHE_DIR", str(BUILD / "test/cache"))
    return folder


@pytest.fixture
def device(request):
    """Where fuser runs models: "cpu" or "cuda"."""
    choice = getattr(request, "param", request.config.getoption("--device"))
    if choice == "emulator":
        request.getfixturevalue("emulator")
    return "cpu" if choice == "cpu" else "cuda"


@pytest.fixture
def torch_device(request):
    return "cuda" if request.config.getoption("--device") == "cuda" else "cpu"
