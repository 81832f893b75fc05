"""Finished points, saved as they come so that a killed sweep can resume."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from pathlib import Path

import numpy
import simpy

from paramsim.specs.code import Code
from paramsim.studies.columns import Row
from paramsim.studies.point import Point

RESUME = "The finished points are saved: run the same command to resume."


@cache
def fingerprint() -> str:
    """Of the code itself, so that an edited checkout counts as a new version."""
    digest = hashlib.sha256(f"{numpy.__version__} {simpy.__version__}".encode())
    for path in sorted(Path(__file__).parents[2].rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))  # as Git on Windows writes it
    return digest.hexdigest()


class Journal:
    """A line for each point, under a key that covers all its inputs and the code."""

    def __init__(self, path: Path, guard: Callable[[], AbstractContextManager[None]]) -> None:
        """`guard` turns the disk's errors into messages."""
        self._path, self._guard = path, guard

    def finished(self, points: Sequence[Point]) -> dict[int, Row]:
        with self._guard():
            if not self._path.exists():
                return {}
            lines = self._path.read_bytes().splitlines()
        saved = {}
        for line in lines:
            try:
                key, row = json.loads(line)
                saved[key] = dict(row)
            except (ValueError, TypeError):  # cut short by a kill
                continue
        return {i: saved[key] for i, key in enumerate(map(_key, points)) if key in saved}

    def add(self, points: Sequence[Point], rows: Sequence[Row]) -> None:
        # The line break comes first, to close a line that a kill has cut short.
        lines = ("\n" + json.dumps([_key(p), row]) for p, row in zip(points, rows, strict=True))
        with self._guard(), self._path.open("a", encoding="ascii") as file:
            file.write("".join(lines))

    def discard(self) -> None:
        with self._guard():
            self._path.unlink(missing_ok=True)


@lru_cache(maxsize=64)
def _digest(code: Code | None) -> str:
    return hashlib.sha256(repr(code).encode()).hexdigest()


def _key(point: Point) -> str:
    settings = point.study, point.scheme, point.options, point.p, point.seed, point.columns
    inputs = (
        fingerprint(),
        point.digest,
        _digest(point.code),
        settings,
        point.numerics,
        point.engine,
    )
    return hashlib.sha256(repr(inputs).encode()).hexdigest()
