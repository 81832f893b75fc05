"""Replacing several files of a folder together, or not at all."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from paramsim.report.writing import store

STATE = ".paramsim"
MANIFEST = f"{STATE}/manifest.json"


class Swap:
    """The new files are written aside. Then all the old ones move out, and the new ones move in.

    So the folder never holds some of each. The moves are noted first, and can be undone.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._old, self._new, self._note = (folder / STATE / n for n in ("old", "new", "swap.json"))

    def replace(self, old: list[str], new: Mapping[str, bytes], keep_in: str | None) -> None:
        """The first of `old` leaves first, and the first of `new` arrives last."""
        note = {"old": old, "new": list(new), "keep_in": keep_in}
        try:
            for name, content in new.items():
                store(self._new / Path(name).name, content)
            self._old.mkdir()
            store(self._new / ".note", json.dumps(note).encode())
            (self._new / ".note").replace(self._note)
            for source, target in self._moves(old, new, keep_in):
                source.rename(target)
            self._note.unlink()
        except BaseException:
            with suppress(OSError):  # then the next run does it
                self.recover()
            raise
        self.recover()

    def recover(self) -> None:
        """Undo a swap that did not end, and clear away what is left of any."""
        if self._note.exists():
            for source, target in reversed(self._moves(**json.loads(self._note.read_bytes()))):
                if os.path.lexists(target) and not os.path.lexists(source):
                    target.rename(source)
            self._note.unlink()
        for folder in (self._old, self._new):
            if folder.exists():
                shutil.rmtree(folder)

    def _moves(
        self, old: Iterable[str], new: Iterable[str], keep_in: str | None
    ) -> list[tuple[Path, Path]]:
        moves = [(self._inside(name), self._old / Path(name).name) for name in old]
        moves += [(self._old, self._inside(keep_in))] if keep_in else []
        return moves + [(self._new / Path(n).name, self._inside(n)) for n in reversed(list(new))]

    def _inside(self, name: str) -> Path:
        if name != MANIFEST and not is_plain(name):
            raise ValueError(f"not a file of the folder: {name}")
        return self._folder / name


def is_plain(name: str) -> bool:
    """A folder may come from anyone, so no name in its notes may lead out of it."""
    return name == Path(name).name and name not in ("", "..", STATE)
