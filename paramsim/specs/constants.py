"""A machine's constants by their dotted paths."""

import typing
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import BaseModel

from paramsim.specs.machines.machine import Priced
from paramsim.specs.reading.fields import Within
from paramsim.specs.reading.units import Dimension


class Quantity(NamedTuple):
    value: float  # in seconds and bytes
    dimension: Dimension | None
    limits: Within = Within(0)

    def text(self, digits: int = 4) -> str:
        if self.dimension is None:
            return f"{self.value:.{digits}g}"
        return self.dimension.format(self.value, digits)


def quantities(model: BaseModel, prefix: str = "") -> dict[str, Quantity]:
    """Every real-valued field, the costs that are left to their defaults too."""
    found: dict[str, Quantity] = {}
    values = model.seconds() if isinstance(model, Priced) else dict(model)
    for name, value in values.items():
        if isinstance(value, BaseModel) and name != "calibration":
            found |= quantities(value, f"{prefix}{name}.")
        elif isinstance(value, float):
            field = type(model).model_fields[name]
            marks = [*field.metadata, *_annotations(field.annotation)]
            dimension = next((mark for mark in marks if isinstance(mark, Dimension)), None)
            limits = next((mark for mark in marks if isinstance(mark, Within)), Within(0))
            found[prefix + name] = Quantity(value, dimension, limits)
    return found


def _annotations(annotation: Any) -> Iterator[Any]:
    for part in typing.get_args(annotation):
        yield part
        yield from _annotations(part)
