"""An experiment's output folder. It replaces only what the same experiment wrote before."""

import csv
import errno
import hashlib
import io
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

import filelock

from paramsim.errors import InputError
from paramsim.report.swap import MANIFEST, STATE, Swap, is_plain
from paramsim.report.text import file_name
from paramsim.report.writing import check_target, relative, write_file, writing
from paramsim.specs.experiment import Experiment
from paramsim.studies.sweeps.journal import RESUME

RESULTS = "results.csv"
ALWAYS_WRITTEN = (RESULTS, "comparison.csv", "run.json", "report.html")
_ANOTHER = "Choose another folder with --out."


class File(NamedTuple):
    stem: str
    suffix: str
    content: bytes


class OutputFolder:
    def __init__(
        self, path: Path | None, experiment: Experiment, warn: Callable[[str], None]
    ) -> None:
        self.path = path or Path("results") / file_name(experiment.name)
        self._manifest = self.path / MANIFEST
        self.journal = self._manifest.with_name("points.jsonl")
        self._swap, self._warn = Swap(self.path), warn
        # Hashed, so that a shared folder does not give away the author's paths.
        where = relative(experiment.path.resolve(), self.path.resolve())
        self._identity = {
            "name": experiment.name,
            "place": _digest(where),
            "content": _digest(repr(experiment.document.data)),
        }
        self._bundled = experiment.is_bundled

    @contextmanager
    def held(self) -> Iterator[None]:
        """For this run alone. The system frees the lock, however the process ends."""
        check_target(self._manifest)
        if not os.path.lexists(self.path / STATE):
            self._claim()  # before leaving anything in a folder that is not ours
        lock = filelock.FileLock(self.path / STATE / "lock")
        with writing(self.path):
            (self.path / STATE).mkdir(parents=True, exist_ok=True)
            self._acquire(lock)
        try:
            try:
                with writing(self.path):
                    self._swap.recover()
            except InputError:
                raise
            except (ValueError, TypeError):
                raise InputError(f"{self.path / STATE}: cannot be read. {_ANOTHER}") from None
            write_file(self._manifest, self._manifest_of(self._claim()))
            yield
        finally:
            lock.release()

    def _acquire(self, lock: filelock.BaseFileLock) -> None:
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(
                f"{self.path} is in use by another run. Wait for it to end, or choose another "
                "folder with --out."
            ) from None
        except (NotImplementedError, OSError) as error:
            if isinstance(error, OSError) and error.errno not in (errno.ENOLCK, errno.ENOTSUP):
                raise
            self._warn(f"the disk of {self.path} has no locks. Start no other run in that folder.")

    def _claim(self) -> set[str]:
        """The files of an earlier run, which this one may replace."""
        try:
            known = self._manifest.exists()
            manifest = json.loads(self._manifest.read_bytes()) if known else {"files": []}
            files = set(filter(is_plain, manifest["files"]))
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"{self._manifest}: cannot be read. {_ANOTHER}") from None
        files = {name for name in files if os.path.isfile(self.path / name)}
        same = [key for key, value in self._identity.items() if manifest.get(key) == value]
        is_ours = "name" in same and (len(same) > 1 or (self._bundled and manifest.get("bundled")))
        if known and not is_ours and (files or self.journal.exists()):
            raise InputError(
                f"{self.path} holds the results of another experiment "
                f"({manifest.get('name')}). {_ANOTHER}"
            )
        for name in ALWAYS_WRITTEN:
            if name not in files and os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path / name} exists, and paramsim did not write it. {_ANOTHER}"
                )
        return files

    def replace(self, files: Sequence[File]) -> None:
        """Put these, results.csv first, in the place of all that the earlier run wrote."""
        earlier = self._claim()
        new: dict[str, bytes] = {}
        for stem, suffix, content in files:
            taken = set(map(str.lower, new))
            names = (f"{file_name(stem)}{f'-{n}' if n > 1 else ''}{suffix}" for n in count(1))
            free = (name for name in names if name in earlier or self._is_free(name))
            new[next(name for name in free if name.lower() not in taken)] = content
        with writing(self.path, f"Nothing in it was replaced. {RESUME}"):
            before = (self.path / RESULTS).read_bytes() if RESULTS in earlier else b""
            dropped = (_points(before) - _points(new[RESULTS])).total()
            places = filter(self._is_free, (f"previous-{n}" for n in count(1)))
            kept = next(places) if dropped else None
            old = [*sorted(earlier, key=lambda name: name != RESULTS), MANIFEST]
            self._swap.replace(old, new | {MANIFEST: self._manifest_of(set(new))}, kept)
        if kept:
            self._warn(
                f"this run lacks {dropped:,} of the rows that {self.path / RESULTS} had. "
                f"The previous results are kept in {self.path / kept}"
            )

    def _is_free(self, name: str) -> bool:
        return not os.path.lexists(self.path / name)

    def _manifest_of(self, files: set[str]) -> bytes:
        manifest = self._identity | {"bundled": self._bundled, "files": sorted(files)}
        return json.dumps(manifest, indent=2).encode()


def _points(results: bytes) -> Counter[object]:
    """What each row ran, which is in the columns before its status."""
    try:
        text = results.decode("utf-8-sig", errors="replace")
        header, *rows = list(csv.reader(io.StringIO(text, newline=""))) or [[]]
    except csv.Error:
        return Counter([results])
    columns = list(takewhile("status".__ne__, header))
    cells = (zip(columns, row, strict=False) for row in rows if row)
    return Counter(frozenset(pair for pair in pairs if pair[1]) for pairs in cells)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
