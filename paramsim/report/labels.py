"""Names and units for the columns of results."""

import re
from collections.abc import Iterable, Sequence

from paramsim.report.text import is_time, shown
from paramsim.specs.constants import quantities
from paramsim.specs.machines.machine import Machine
from paramsim.specs.reading.units import SIZE, TIME, Dimension
from paramsim.training.job import Cell

_NAMES = {
    "p": "nodes, p",
    "k": "patterns per update, k",
    "sequential_s": "sequential time",
    "compute_s": "compute",
    "bytes": "bytes sent",
}


def column_name(column: str) -> str:
    """In words, and without the unit of a time, which depends on its size."""
    if column in _NAMES:
        return _NAMES[column]
    name = re.sub("_per_s$", " per second", column).removesuffix("_s")
    name = re.sub("_percent$", " (%)", name)
    return re.sub(r"^(machine|workload|scheme)\.", "", name).replace("_", " ").replace(".", " ")


class Labels:
    def __init__(self, machines: Iterable[Machine]) -> None:
        kinds = {type(machine): machine for machine in machines}
        self.dimensions: dict[str, Dimension] = {
            key: quantity.dimension
            for spec in kinds.values()
            for key, quantity in quantities(spec, "machine.").items()
            if quantity.dimension
        } | {"scheme.size": SIZE}

    def dimension(self, column: str) -> Dimension | None:
        return TIME if is_time(column) else self.dimensions.get(column)

    def value(self, column: str, value: Cell) -> str:
        if column in self.dimensions and isinstance(value, float):
            return self.dimensions[column].format(value)
        return shown(column, value)

    def setting(self, columns: Sequence[str], values: Sequence[Cell]) -> str:
        """Such as 'p = 4, overlap = none'. A machine or a scheme stands by its name alone."""
        parts = [
            self.value(column, value)
            if column in ("machine", "workload", "scheme", "study")
            else f"{column.rpartition('.')[2]} = {self.value(column, value)}"
            for column, value in zip(columns, values, strict=True)
            if value is not None
        ]
        return ", ".join(parts)
