"""The text of a user's file, however their editor saved it."""

import codecs
from pathlib import Path

from paramsim.errors import InputError
from paramsim.specs import limits

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path, most: int = limits.FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check the path.") from None
    if len(data) > most:
        raise InputError(f"{path}: is larger than the limit of {most >> 20} MiB.")
    return data


def read_text(path: Path) -> str:
    return as_text(read_bytes(path), path)


def as_text(data: bytes, path: Path) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, with any line ends."""
    line = 1  # of the fault, in the encoding that reads furthest
    for encoding in encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            text = data[: error.start].decode(encoding, "replace") + "\0"
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if "\0" not in text:
            return text.replace("\ufeff", "").rstrip("\x1a")
        line = max(line, text.count("\n", 0, text.index("\0")) + 1)
    raise InputError(f"{path}:{line}: this is not a text file. Save it as plain text, in UTF-8.")


def encodings(data: bytes) -> list[str]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return [encoding]
    if data[:200].count(0) > len(data[:200]) // 3:
        return ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    return ["utf-8", "cp1252"]
