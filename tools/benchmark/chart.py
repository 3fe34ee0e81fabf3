"""Draws the speed-ups of race.py as bars on a logarithmic axis."""

import math
from html import escape

from report import format_ratio, get_race_speedup
from workload import Json

#: A label, and the speed-up at each setting.
Line = tuple[str, dict[str, float]]

COLOURS = {"default": "#2f81f7", "bf16": "#e8912d"}
LEGEND = {"default": "PyTorch's default precision", "bf16": "bf16"}
NETWORK_SUITES = ("transformers", "convolutional", "batch1", "attention", "further")
WIDTH, TOP, BAR, GAP = 420, 62, 11, 5


def list_lines(rows: list[Json]) -> list[Line]:
    lines: dict[str, dict[str, float]] = {}
    for row in rows:
        if row["setting"] in COLOURS:
            label = row["name"] + (", batch 1" if row["suite"] == "batch1" else "")
            lines.setdefault(label, {})[row["setting"]] = get_race_speedup(row)
    return list(lines.items())


def write(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(title: str, lines: list[Line]) -> str:
    ratios = [ratio for _, bars in lines for ratio in bars.values()]
    least, most = min(1, *ratios), max(2, *ratios)
    left = 24 + round(6.5 * max(len(label) for label, _ in lines))
    bottom = TOP + BAR * len(ratios) + GAP * len(lines)

    def place(ratio: float) -> int:
        return round(left + WIDTH * math.log(ratio / least) / math.log(most / least))

    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" font-family="sans-serif" font-size="11" '
        f'viewBox="0 0 {left + WIDTH + 60} {bottom + 30}" fill="#24292f">',
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        f'<text x="16" y="26" font-size="15" font-weight="bold">{escape(title)}</text>',
    ]
    for index, (setting, colour) in enumerate(COLOURS.items()):
        x = 16 + 190 * index
        parts.append(f'<circle cx="{x + 5}" cy="42" r="5" fill="{colour}"/>')
        parts.append(write(x + 15, 46, LEGEND[setting]))
    for tick in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000):
        if tick <= most:
            parts.append(f'<path d="M{place(tick)} {TOP}V{bottom}" stroke="#d0d7de"/>')
            parts.append(write(place(tick), bottom + 16, f"{tick}\u00d7", "middle"))
    y = TOP
    for label, bars in lines:
        parts.append(write(left - 8, y + BAR * len(bars) / 2 + 4, label, "end"))
        for setting in filter(bars.__contains__, COLOURS):
            start, end = sorted((place(1), place(bars[setting])))
            size = f'width="{end - start}" height="{BAR - 1}"'
            parts.append(f'<rect x="{start}" y="{y}" {size} fill="{COLOURS[setting]}"/>')
            parts.append(write(end + 5, y + BAR - 2, format_ratio(bars[setting])))
            y += BAR
        y += GAP
    return "\n".join([*parts, "</svg>\n"])


def draw_charts(rows: list[Json]) -> dict[str, str]:
    """Returns each SVG under the name of its file."""
    networks = [row for suite in NETWORK_SUITES for row in rows if row["suite"] == suite]
    problems = [row for row in rows if row["suite"].startswith("level2")]
    ranked = sorted(list_lines(problems), key=lambda line: -line[1].get("default", 0))
    return {
        name: draw(f"Speed-up over torch.compile, {own[0]['device']}", lines)
        for name, own, lines in (
            ("networks.svg", networks, list_lines(networks)),
            ("level2.svg", problems, ranked),
        )
        if lines
    }
