"""Runs the commands of docs/embedding.md, and compares what they print with the page."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from runner import BUILD, LLVM

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/embedding.md").read_text()
EXAMPLES = re.findall(r"```sh\n(.*?)```\n```text\n(.*?)```", PAGE, re.DOTALL)


def test_each_command_shows_its_output():
    assert len(EXAMPLES) == PAGE.count("```sh") > 0


@pytest.mark.parametrize(("commands", "shown"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_commands(commands, shown, tmp_path):
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", commands],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{LLVM}/bin:{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    lines = iter(done.stdout.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert any(re.fullmatch(pattern, it.strip()) for it in lines), f"{line}\n{done.stdout}"
    if "embed/embed" in commands:
        assert "math.absf" in (ROOT / "examples/embedding/model.mlir").read_text()
        assert "math.absf" not in done.stdout, "the example's own rule must have fired"
