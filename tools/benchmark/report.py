"""Turns the results into Markdown tables."""

import statistics
from collections.abc import Callable

from workload import Json

Columns = dict[str, Callable[[Json], str]]


def get_race_speedup(row: Json) -> float:
    """At batch 1 the host counts too."""
    if row["suite"] == "generate":
        return float(row["fuser"]["tokens_per_s"] / row["inductor"]["tokens_per_s"])
    time = {"batch1": "wall_us", "first_result": "compile_s"}.get(row["suite"], "us")
    return float(row["inductor"][time] / row["fuser"][time])


def get_speedup(row: Json) -> float:
    return float(row["peer_us"] / row["forward_us"])


def get_product_us(row: Json) -> float:
    """The product is the longest step; the other, if any, splits its operand."""
    return float(max(step["us"] for step in row["forward_steps"]))


def format_ratio(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 100 else 1 if ratio >= 10 else 2}f}\u00d7"


def format_error(row: Json) -> str:
    return f"{row['error']:.1e}" + ("" if row["error"] <= row["allowed_error"] else " **too high**")


MODEL_COLUMNS: Columns = {
    "Model": lambda row: f"`{row['name']}`",
    "torch.compile, µs": lambda row: f"{row['peer_us']:.1f}",
    "`forward`, µs": lambda row: f"{row['forward_us']:.1f}",
    "Speed-up": lambda row: f"**{format_ratio(get_speedup(row))}**",
    "Floor, µs": lambda row: f"{row['floor_us']:.1f}",
    "`prepare`, µs": lambda row: f"{row['prepare_us']:.1f}",
    "With `prepare`": lambda row: format_ratio(
        row["peer_us"] / (row["forward_us"] + row["prepare_us"])
    ),
    "Error": format_error,
    "PyTorch's error": lambda row: f"{row['torch_error']:.1e}",
    "Extra MiB": lambda row: f"{(row['prepared_bytes'] + row['workspace_bytes']) / 2**20:.1f}",
}

PRODUCT_COLUMNS: Columns = {
    "Product": lambda row: f"`{row['name']}`",
    "Precision": lambda row: str(row["precision"]),
    "cuBLAS fp16, µs": lambda row: f"{row['cublas_us']:.1f}",
    "Ours, µs": lambda row: f"{get_product_us(row):.1f}",
    "TFLOP/s": lambda row: f"{row['flops'] / get_product_us(row) / 1e6:.0f}",
    "Of cuBLAS's speed": lambda row: f"**{row['cublas_us'] / get_product_us(row):.0%}**",
    "Error": format_error,
}


def format_race_error(row: Json) -> str:
    return format_error(row | row["fuser"])


def describe_race(row: Json) -> str:
    ours, theirs = row["fuser"], row["inductor"]
    compiling = f"compiled in {theirs['compile_s']:.1f} / {ours['compile_s']:.1f} s"
    if row["suite"] == "first_result":
        return f"{compiling} = {get_race_speedup(row):.2f}"
    if row["suite"] == "generate":
        speed = (
            f"{theirs['tokens_per_s']:.1f} / {ours['tokens_per_s']:.1f} tokens/s, speed-up "
            f"{get_race_speedup(row):.2f}, {theirs['replays']} / {ours['replays']} replays"
        )
    else:
        speed = (
            f"{theirs['us']:8.1f} / {ours['us']:7.1f} us = {theirs['us'] / ours['us']:6.2f}, "
            f"by the wall {theirs['wall_us'] / ours['wall_us']:6.2f}"
        )
    return f"{speed}, error {format_race_error(row)}, {compiling}"


def format_race_time(row: Json, backend: str) -> str:
    return f"{row[backend]['wall_us' if row['suite'] == 'batch1' else 'us']:.0f}"


def format_peaks(row: Json) -> str:
    return " / ".join(str(row[backend]["peak_bytes"] >> 20) for backend in ("fuser", "inductor"))


MODULE_COLUMNS: Columns = {
    "Module": lambda row: f"`{row['name']}`",
    "torch.compile, µs": lambda row: format_race_time(row, "inductor"),
    "fuser, µs": lambda row: format_race_time(row, "fuser"),
    "Speed-up": lambda row: f"**{format_ratio(get_race_speedup(row))}**",
    "Error": format_race_error,
    "Allowed": lambda row: f"{row['allowed_error']:.1e}",
    "Peak MiB, ours / theirs": format_peaks,
    "Kept MiB": lambda row: f"{max(row['fuser']['kept_bytes'], 0) >> 20}",
}

SUITE_COLUMNS: dict[str, Columns] = {
    "first_result": {
        "Module": MODULE_COLUMNS["Module"],
        "torch.compile, s": lambda row: f"{row['inductor']['compile_s']:.1f}",
        "fuser, s": lambda row: f"{row['fuser']['compile_s']:.1f}",
        "Speed-up": MODULE_COLUMNS["Speed-up"],
        "Cores": lambda row: str(row["cores"]),
    },
    "generate": {
        "Module": MODULE_COLUMNS["Module"],
        "torch.compile, tokens/s": lambda row: f"{row['inductor']['tokens_per_s']:.0f}",
        "fuser, tokens/s": lambda row: f"{row['fuser']['tokens_per_s']:.0f}",
        **{name: MODULE_COLUMNS[name] for name in ("Speed-up", "Error", "Allowed")},
        "torch.compile's error": lambda row: f"{row['inductor']['error']:.1e}",
    },
}

SUITE_NOTES = {
    "autotuned": " The default backend has `max-autotune` and freezing.",
    "first_result": " The time to the first result, in a new process with empty caches.",
    "generate": " `generate()` at batch 1, with a static cache and CUDA graphs.",
}


def format_table(rows: list[Json], columns: Columns) -> str:
    lines = [list(columns), ["---", *["---:"] * (len(columns) - 1)]]
    lines += [[cell(row) for cell in columns.values()] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


SUMMARY_COLUMNS: Columns = {
    "Suite": lambda group: str(group["name"]),
    "Count": lambda group: str(len(group["speedups"])),
    "Geometric mean": lambda group: (
        f"**{format_ratio(statistics.geometric_mean(group['speedups']))}**"
    ),
    "Least": lambda group: format_ratio(min(group["speedups"])),
}


def summarize(races: list[Json]) -> str:
    """Keeps the algebra's gains apart from the kernels'."""
    groups: dict[str, list[float]] = {}
    for row in races:
        names = [f"`{row['suite']}-{row['setting']}`"]
        if "work_left" in row:
            names[0] += ", over half the work removed" if row["work_left"] < 0.5 else ", the others"
            if row["setting"] == "default":
                names.append("All of KernelBench's level 2")
        for name in names:
            groups.setdefault(name, []).append(get_race_speedup(row))
    rows = [{"name": name, "speedups": speedups} for name, speedups in sorted(groups.items())]
    return format_table(rows, SUMMARY_COLUMNS)


def format_suite(title: str, rows: list[Json], columns: Columns, note: str = "") -> str:
    hosts = "; ".join(sorted({f"{row['device']}, PyTorch {row['torch']}" for row in rows}))
    return f"### `{title}`\n\n{hosts}.{note}\n\n{format_table(rows, columns)}"


def format_tables(races: list[Json], models: list[Json]) -> str:
    sections = [f"## PyTorch modules\n\n{summarize(races)}"] if races else []
    for suite, setting in sorted({(row["suite"], row["setting"]) for row in races}):
        own = [row for row in races if (row["suite"], row["setting"]) == (suite, setting)]
        own.sort(key=lambda row: row["name"])
        columns, note = SUITE_COLUMNS.get(suite, MODULE_COLUMNS), SUITE_NOTES.get(suite, "")
        sections.append(format_suite(f"{suite}-{setting}", own, columns, note))

    sections += ["## Model files\n"] if models else []
    for suite in dict.fromkeys(row["suite"] for row in models):
        own = [row for row in models if row["suite"] == suite]
        if suite == "product":
            sections.append(format_suite(suite, own, PRODUCT_COLUMNS))
            continue
        speedups = [get_speedup(row) for row in own]
        mean = statistics.geometric_mean(speedups)
        note = f" Geometric mean {format_ratio(mean)}, least {format_ratio(min(speedups))}."
        sections.append(format_suite(suite, own, MODEL_COLUMNS, note))
    return "\n".join(sections)
