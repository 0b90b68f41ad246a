"""Rewrites the tables of docs/performance.md, each of which lies between two marker comments."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from record import Record
from results import Results
from suite import Suite
from table import Matrix, Table

MANY_CORES = 8
Pieces = list[tuple[str, Table | Matrix]]  # Each with the name of its suite.


@dataclass(frozen=True)
class Block:
    marker: str
    text: str
    refusal: str | None  # Why it should not take the place of what the page has.


def refusal(pieces: Pieces, record: Record) -> str | None:
    for suite, table in pieces:
        for device in table.devices:
            if (suite, device) not in record:
                return f"the suite {suite} was not run on {device}"
            if record[suite, device].failures:
                return f"the suite {suite} failed on {device}"
            if record[suite, device].hardware.emulated:
                return f"{device} is emulated"
        if len({record[suite, device].run_id for device in table.devices}) > 1:
            return f"the suite {suite} was not on {' and '.join(table.devices)} in one run"
    if len({record[suite, table.devices[0]].hardware for suite, table in pieces}) > 1:
        return "its suites ran on different hardware"
    return None


def caption(pieces: Pieces, parts: list[Results]) -> str:
    suites = " ".join(suite for suite, _ in pieces)
    devices = " ".join(dict.fromkeys(device for _, table in pieces for device in table.devices))
    versions = {name: number for part in parts for name, number in part.versions.items()}
    tools = ", ".join(f"{name} {number}".strip() for name, number in versions.items())
    text = f"`./dev bench {suites} --on {devices}`, on {parts[0].hardware.description}."
    return f"{text} With {tools}." if tools else text


def blocks(suites: Mapping[str, Suite], record: Record, judged: bool) -> Iterator[Block]:
    """One for each table of which anything was measured."""
    tables: dict[str, Pieces] = {}
    for name, suite in suites.items():
        for table in suite.tables:
            tables.setdefault(table.name, []).append((name, table))
    for marker, pieces in tables.items():
        measured = [(suite, t) for suite, t in pieces if (suite, t.devices[0]) in record]
        if not measured:
            continue
        parts: list[Results] = []
        body: list[str] = []
        for name, table in measured:
            own = [record[name, device] for device in table.devices if (name, device) in record]
            times: dict[str, dict[str, float]] = {}
            for part in own:
                for workload, row in part.times.items():
                    times.setdefault(workload, {}).update(row)
            parts += own
            body += table.body(times, judged)
        first = measured[0][1]
        if first.devices[0] == "cpu":
            many = parts[0].hardware.cores >= MANY_CORES
            marker += ", many cores" if many else ", few cores"
        text = "\n".join([caption(measured, parts), "", *first.header(judged), *body])
        yield Block(marker, text, refusal(pieces, record) or (None if body else "it has no rows"))


def rewrite(page: str, block: Block) -> tuple[str, str]:
    """The page with this block in its place, unless it is refused; and what was done."""
    start, end = f"<!-- table: {block.marker} -->\n", "<!-- end of table -->"
    before, _, rest = page.partition(start)
    old, found, after = rest.partition(end)
    if block.refusal is not None:
        return page, f"kept, because {block.refusal}"
    if not found or "<!-- table:" in old:
        return page, f"not written, because the page lacks {start.strip()} or its {end}"
    return f"{before}{start}{block.text}\n{end}{after}", "rewritten"
