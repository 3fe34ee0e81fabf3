"""Progress shows on a terminal, and nowhere else."""

import contextlib
import os
import subprocess

import pytest

MODEL = b"""{"inputs": {"x": [4, 8]}, "ops": [{"op": "tanh"}]}"""
ERASE = "\r\033[K"


def run_on_terminal(command):
    """Returns what the command wrote to standard error."""
    reader, terminal = os.openpty()
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=terminal
    ) as process:
        os.close(terminal)
        process.stdin.write(MODEL)
        process.stdin.close()
        shown = b""
        # Linux ends a terminal with an error.
        with open(reader, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while piece := screen.read(4096):
                shown += piece
    assert process.returncode == 0, shown
    return shown.decode()


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        (["check", "--device", "cpu"], "2/3 Running the model in f64... 100%"),
        (["bench"], "2/2 Timing..."),
    ],
)
def test_progress(fuser, emulator, arguments, line):
    command = [fuser, *arguments, "-"]
    shown = run_on_terminal(command)
    assert ERASE + line + ERASE in shown
    assert shown.endswith(ERASE)
    piped = subprocess.run(command, input=MODEL, capture_output=True, check=True)
    assert b"\r" not in piped.stdout + piped.stderr
