"""Writes the fuzzers' first inputs and their dictionary into a folder."""

import json
import re
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]
sys.path.insert(0, str(TESTS / "Accuracy"))

from models import MIXED_TYPES, MODELS  # noqa: E402

HEADER = {
    "__metadata__": {"format": "pt"},
    "a": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]},
    "b": {"dtype": "BF16", "shape": [], "data_offsets": [8, 10]},
    "c": {"dtype": "I64", "shape": [1], "data_offsets": [10, 18]},
}
EDGES = ["0", "-1", "1e99", "2.0", "1099511627776", "9223372036854775807", "null", "/**/", "//"]


def make_models():
    """Yields the examples, and each op of the accuracy tests with only what it needs."""
    for path in sorted((TESTS.parent / "examples/models").rglob("*.json")):
        model = json.loads(path.read_text())
        yield model | {"sizes": dict.fromkeys(model["sizes"], 16)}
    for model in (*MODELS.values(), MIXED_TYPES):
        for op in model["ops"]:
            text = json.dumps(op)
            used = {
                section: {
                    name: spec for name, spec in model[section].items() if f'"{name}"' in text
                }
                for section in ("inputs", "params")
            }
            yield {"sizes": model["sizes"], **used, "ops": [op]}


def main(folder: Path) -> None:
    seeds = {
        "import": [json.dumps(model) for model in make_models()],
        "safetensors": [json.dumps(HEADER) + "\n" + "x" * 18],
    }
    for target, texts in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for index, text in enumerate(texts):
            (folder / target / f"seed-{index}").write_text(text)
        words = {word for text in texts for word in re.findall(r'"\w+"', text)} | set(EDGES)
        (folder / f"{target}.dict").write_text("\n".join(map(json.dumps, sorted(words))) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
