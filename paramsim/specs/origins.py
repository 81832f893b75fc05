"""Where each of a machine's constants came from."""

from collections.abc import Iterator
from typing import Any

from paramsim.specs.reading.document import Constant, dotted
from paramsim.specs.reading.fields import FileSpec
from paramsim.specs.settings import Loaded

_NOT_CONSTANTS = {*FileSpec.model_fields, "kind", "calibration", "baseline", "links"}


def with_origins(machine: Loaded[Any]) -> dict[str, Constant]:
    """Each value that the file gives. One that names no origin counts as assumed."""

    def leaves(data: dict[str, Any], key: tuple[str, ...]) -> Iterator[tuple[str, Constant]]:
        for name, value in data.items():
            path = (*key, name)
            if not key and name in _NOT_CONSTANTS:
                continue
            if isinstance(value, dict):
                yield from leaves(value, path)
            else:
                plain = Constant(str(value), "assumed", "no source given")
                yield (
                    dotted(path),
                    machine.constants.get(dotted(path), plain)._replace(value=str(value)),
                )

    return dict(leaves(machine.document.data, ()))
