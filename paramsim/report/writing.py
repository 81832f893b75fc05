"""Writing a file so that a failure loses nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from paramsim.errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written: {error.strerror}. Choose another path."
        ) from None


def check_target(path: Path) -> None:
    """Refuse a path below a file, and a device or a pipe, which a rename would destroy."""
    with writing(path):
        above = next((folder for folder in path.parents if folder.exists()), None)
        if above and not above.is_dir():
            raise InputError(f"{above}: is a file, not a folder. Choose another path.")
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "a device or a pipe"
            raise InputError(f"{path}: cannot be written: it is {what}. Name an ordinary file.")


def write_file(path: Path, content: bytes) -> None:
    """All or nothing, so that a kill leaves the old file whole."""
    check_target(path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{os.getpid()}.partial")
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def relative(path: Path, start: Path) -> str:
    """The way from the folder `start` to `path`. Between Windows drives, the whole path."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)
