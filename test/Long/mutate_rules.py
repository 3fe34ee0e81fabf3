"""Breaks the rules in one place at a time: mutate_rules.py BUILD [FILE]...

One copy of the rules holds every mutant, each behind a switch, and is linked with the rest of the
build. A mutant drops a guard, loses a scale, skips a step that keeps digits or infinities, or
makes a rule's result wrong by one part in 1,000.
Each meets the rules' lit tests and then random models. A guard is an early return of failure.

It fails if any mutant survives: a guard that no test misses needs a test, or is not needed.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RULES = ROOT / "lib/Transforms/Rules"
PROGRAMS = ("fuser", "fuser-check-rules", "fuser-opt", "fuser-random")
RANDOM_MODELS = 2000

# An `if` would capture the `else` after it.
UNLESS = "for (bool once = !isMutant(@); once; once = false) "
MUTATIONS = {
    "guard": (r"\breturn (rewriter\.notifyMatchFailure|passOver\w*|failure)\(", UNLESS + r"\g<0>"),
    "scale": (
        r"(?m)^( +)([\w.>-]*\b(scale|multiply)\(|[\w.]+\.coefficient [*+/]= )",
        rf"\1{UNLESS}\2",
    ),
    "care": (
        r"(?m)^( +)((\w+\.note|noteSum|factorOutOverflow|builder\.restartInF64)\("
        r"|\w+\.(mayBeHuge|multipliesBranch) [|&]?= )",
        rf"\1{UNLESS}\2",
    ),
    "result": (r"\bdraft\.replace\(", "replaceWrongly(isMutant(@), draft, "),
}

SWITCH = """
#include "fuser/Dialect/Ops.h"
#include <fstream>
static bool isMutant(int index) {
  static const int chosen = [] { int read = -1; std::ifstream(CHOICE) >> read; return read; }();
  return index == chosen;
}
static void replaceWrongly(bool isWrong, auto &draft, auto op, mlir::Value value) {
  if (isWrong)
    value = draft.template apply<fuser::MulOp>(value, draft.number(1.001));
  draft.replace(op, value);
}
#line 1
"""


def mutate(path: Path, mutants: list[tuple[str, str]]) -> str:
    """Returns the file with its switches, and appends each one's kind and place to `mutants`."""
    text = path.read_text()
    for kind, (pattern, template) in MUTATIONS.items():

        def insert_switch(match: re.Match, kind: str = kind, template: str = template) -> str:
            before = match.string[: match.start()]
            # A function's last return is its default, not a guard.
            if kind == "guard" and len(before) - before.rfind("\n") <= 5:
                return match[0]
            mutants.append((kind, f"{path.name}:{before.count(chr(10)) + 1}"))
            return match.expand(template.replace("@", str(len(mutants) - 1)))

        text = re.sub(pattern, insert_switch, text)
    return text


def build_mutants(build: Path, folder: Path) -> list[tuple[str, str]]:
    mutants, objects = [], []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source.parent != RULES:
            continue
        copy = folder / source.name
        switch = SWITCH.replace("CHOICE", json.dumps(str(folder / "choice")))
        copy.write_text(switch + mutate(source, mutants))
        objects.append(f"{copy}.o")
        command = shlex.split(entry["command"])
        command[command.index("-o") + 1 :] = [objects[-1], "-w", "-I", RULES, "-c", copy]
        subprocess.run(command, cwd=build, check=True)
    for program in PROGRAMS:
        query = ["ninja", "-t", "commands", "-s", f"bin/{program}"]
        link = subprocess.check_output(query, cwd=build, text=True)
        # These objects come ahead of the archive that has the originals.
        output = shlex.join([*objects, "-o", str(folder / "bin" / program)])
        subprocess.run(link.replace(f"-o bin/{program}", output), shell=True, cwd=build, check=True)
    site = (build / "test/lit.site.cfg.py").read_text()
    (folder / "test/lit.site.cfg.py").write_text(site.replace(str(build), str(folder)))
    return mutants


def fails(command: list, seconds: int) -> bool:
    """A command that hangs fails too."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, process_group=0) as process:
        try:
            return process.wait(seconds) != 0
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return True


def find_catchers(folder: Path, index: int, stops_at_first: bool) -> list[str]:
    (folder / "choice").write_text(str(index))
    random = [folder / "bin/fuser-random", "--stage=rules", f"--count={RANDOM_MODELS}"]
    suites = {
        "lit": ["lit", "--max-failures=1", folder / "test/Transforms"],
        "random": [*random, "--max-failures=1", "--shrink=0"],
    }
    catchers = []
    for name, command in suites.items():
        if not (catchers and stops_at_first) and fails(command, seconds=300):
            catchers.append(name)
    return catchers


def main(build: Path, files: list[str]) -> bool:
    folder = build / "mutants"
    for name in ("bin", "test"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    mutants = build_mutants(build, folder)
    if catchers := find_catchers(folder, -1, stops_at_first=True):
        sys.exit(f"the {catchers[0]} tests fail without a mutant")

    made, caught = Counter(), Counter()
    for index, (kind, place) in enumerate(mutants):
        if files and place.split(":")[0] not in files:
            continue
        catchers = find_catchers(folder, index, stops_at_first=kind == "guard")
        print(f"{kind:7}{place:24}{', '.join(catchers) or 'SURVIVED'}", flush=True)
        made[kind] += 1
        caught[kind] += bool(catchers)
    for kind in MUTATIONS:
        print(f"{kind}: {caught[kind]} of {made[kind]} caught")
    if not made:
        sys.exit(f"no mutant is in {', '.join(files)}")
    return caught.total() < made.total()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
