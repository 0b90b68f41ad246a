"""Draws the chart of docs/performance.md from the figures that the README has too."""

import math
from html import escape
from pathlib import Path

import headline

TITLES_END, PEERS_END, OCTAVE, STEP = 360, 600, 90, 22


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(page: Path) -> None:
    """Writes it beside the page."""
    gains = headline.gains(page.read_text(encoding="utf-8"))
    lengths = [math.log2(gain.times_as_fast) for gain in gains]
    octaves = range(math.floor(min([0, *lengths])), math.ceil(max([0, *lengths])) + 1)
    origin = PEERS_END + 20 - OCTAVE * octaves[0]  # A loss points to the left.
    width, bottom = origin + OCTAVE * octaves[-1] + 50, 40 + STEP * len(gains)
    parts = [text(origin, 20, "Times as fast as the peer", "middle")]
    for octave in octaves:
        x = origin + OCTAVE * octave
        parts.append(f'<path d="M{x} 32V{bottom}" stroke="#ccc"/>')
        parts.append(text(x, bottom + 16, f"{2**octave:g}", "middle"))
    for place, (gain, length) in enumerate(zip(gains, lengths, strict=True)):
        y, end = 48 + STEP * place, origin + OCTAVE * length
        parts.append(text(10, y + 4, gain.title, "start"))
        parts.append(text(TITLES_END, y + 4, gain.peer, "start"))
        parts.append(f'<path d="M{origin} {y}H{end:.0f}" stroke="#27549b" stroke-width="14"/>')
        parts.append(text(max(end, origin) + 6, y + 4, gain.rounded(), "start"))
    page.with_suffix(".svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="13">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n",
        encoding="utf-8",
    )
