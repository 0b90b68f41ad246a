"""Draws the chart of docs/performance.md from its rows whose titles are in bold."""

import math
import re
from html import escape
from pathlib import Path

ROW = re.compile(r"^\| \*\*(.+?)\*\* \|[^|]*\| ([^|]+) \|[^|]*\| ([\d.]+) \|", re.MULTILINE)
LEFT, OCTAVE, STEP = 400, 75, 22


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(page: Path) -> None:
    """Writes it beside the page."""
    found = ROW.findall(page.read_text(encoding="utf-8"))
    rows = [(1 / float(ratio), name, peer) for name, peer, ratio in found]
    lengths = [0, *(math.log2(gain) for gain, _, _ in rows)]
    octaves = math.ceil(max(lengths))
    origin = LEFT + round(max(-OCTAVE * min(lengths) - 20, 0))  # A loss points to the left.
    width, bottom = origin + OCTAVE * octaves + 50, 40 + STEP * len(rows)
    parts = [text(width / 2, 20, "Times as fast as the best peer", "middle")]
    for octave in range(octaves + 1):
        x = origin + OCTAVE * octave
        parts.append(f'<path d="M{x} 32V{bottom}" stroke="#ccc"/>')
        parts.append(text(x, bottom + 16, str(2**octave), "middle"))
    for place, (gain, name, peer) in enumerate(sorted(rows, reverse=True)):
        y, end = 48 + STEP * place, origin + OCTAVE * math.log2(gain)
        parts.append(text(LEFT - 30, y + 4, f"{name} ({peer})".replace("`", ""), "end"))
        parts.append(f'<path d="M{origin} {y}H{end:.0f}" stroke="#27549b" stroke-width="14"/>')
        parts.append(text(max(end, origin) + 6, y + 4, f"{gain:.3g}", "start"))
    page.with_suffix(".svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="13">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n",
        encoding="utf-8",
    )
