"""The results of a run by suite and device, and their JSON file."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from machine import Hardware
from results import Results

Record = dict[tuple[str, str], Results]


def save(record: Record, path: Path) -> None:
    """A run that is killed leaves the last whole file."""
    parts = {" ".join(key): asdict(results) for key, results in record.items()}
    draft = path.with_name(path.name + ".new")
    draft.write_text(json.dumps(parts, indent=1) + "\n")
    draft.replace(path)


def load(paths: Iterable[Path]) -> Record:
    """A part in a later file takes the place of the same part in an earlier one."""
    record: Record = {}
    for path in paths:
        for key, part in json.loads(path.read_text()).items():
            suite, device = key.split()
            record[suite, device] = Results(**part | {"hardware": Hardware(**part["hardware"])})
    return record
