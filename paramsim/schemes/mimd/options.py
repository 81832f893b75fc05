"""The option that several MIMD schemes share."""

from typing import Annotated

from paramsim.hardware.mimd.multicomputer import ALGORITHMS
from paramsim.specs.reading.fields import OneOf, Spec


class CollectiveOptions(Spec):
    collective: Annotated[str, OneOf(*ALGORITHMS)] = "auto"
