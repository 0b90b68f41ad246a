"""Draws docs/performance.svg from the rows of docs/performance.md whose names are in bold."""

import math
import re
from html import escape
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
ROW = re.compile(r"^\| \*\*(.+?)\*\* \|[^|]*\| ([^|]+) \|[^|]*\| ([\d.]+) \|", re.MULTILINE)
LEFT, OCTAVE, STEP = 400, 75, 22


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def main() -> None:
    rows = [(1 / float(ratio), name, peer) for name, peer, ratio in ROW.findall(PAGE.read_text())]
    octaves = math.ceil(math.log2(max(rows)[0]))
    width, bottom = LEFT + OCTAVE * octaves + 50, 40 + STEP * len(rows)
    parts = [text(width / 2, 20, "Times as fast as the best peer", "middle")]
    for octave in range(octaves + 1):
        x = LEFT + OCTAVE * octave
        parts.append(f'<path d="M{x} 32V{bottom}" stroke="#ccc"/>')
        parts.append(text(x, bottom + 16, str(2**octave), "middle"))
    for place, (gain, name, peer) in enumerate(sorted(rows, reverse=True)):
        y, end = 48 + STEP * place, LEFT + OCTAVE * math.log2(gain)
        parts.append(text(LEFT - 30, y + 4, f"{name.replace('`', '')} ({peer})", "end"))
        parts.append(f'<path d="M{LEFT} {y}H{end:.0f}" stroke="#27549b" stroke-width="14"/>')
        parts.append(text(max(end, LEFT) + 6, y + 4, f"{gain:.3g}", "start"))
    PAGE.with_suffix(".svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="13">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


if __name__ == "__main__":
    main()
