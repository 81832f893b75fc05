"""The files of a Hopfield network, a self-organising map and a competitive layer."""

import re
from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self

from pydantic import model_validator

from paramsim.errors import quoted
from paramsim.model.unsupervised.competition import CompetitiveLayer, KohonenMap
from paramsim.model.unsupervised.hopfield import HopfieldNetwork
from paramsim.model.unsupervised.phases import LearningRule
from paramsim.specs import limits
from paramsim.specs.reading.fields import (
    WHOLE,
    FieldError,
    OneOf,
    Share,
    Within,
    reads,
    schema,
    whole,
)
from paramsim.specs.workloads.digits import MayUseDigits
from paramsim.specs.workloads.workload import Width

_MOST_SWEEPS = 100
_UNTIL_STABLE = "until-stable"

Radius = Annotated[float, Within(0.001, limits.WIDTH)]


def _sweeps(value: Any) -> int | str:
    text = re.sub(r"[\s_]+", "-", str(value).strip().lower())
    if text == _UNTIL_STABLE:
        return text
    if text[:1].isalpha():
        raise ValueError(f"expected a number of sweeps, or {_UNTIL_STABLE}, not {quoted(value)}.")
    return whole(1, _MOST_SWEEPS)(value)


class Unsupervised(MayUseDigits):
    """One slab of neurons, each with a weight for every input."""

    quality: ClassVar[str] = "quantisation_error"  # the result that says how well it learned

    data: Annotated[str, OneOf("random", "digits")] = "random"
    mode: Annotated[str, OneOf("learn", "recall")] = "learn"  # recall times no learning

    @property
    @abstractmethod
    def network(self) -> LearningRule:
        """Enough to time it."""

    @abstractmethod
    def learner(self) -> LearningRule:
        """With the constants that only real learning needs."""

    @property
    def connections(self) -> int:
        return self.network.inputs * self.network.neurons

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        pixels = self.network.inputs
        if self.data == "digits":
            self.check_digits(pixels, "data")
        return self


class Hopfield(Unsupervised):
    family = "hopfield"
    quality = "recall_error"

    neurons: Width
    sweeps: Annotated[int | str, reads(_sweeps), schema("integer", "string")] = 5
    sweep_limit: Annotated[int, reads(whole(1, 10_000)), WHOLE] = 100  # of a recall until stable
    noise: Share = 0.1  # the chance that a cue has a state flipped

    @property
    def network(self) -> HopfieldNetwork:
        neurons = self.width(self.neurons, "neurons")
        if isinstance(self.sweeps, int):
            return HopfieldNetwork(neurons, neurons, self.sweeps)
        return HopfieldNetwork(neurons, neurons, self.sweep_limit, until_stable=True)

    def learner(self) -> HopfieldNetwork:
        return replace(self.network, noise=self.noise)


class SelfOrganisingMap(Unsupervised):
    family = "som"

    inputs: Width
    rows: Width
    columns: Width
    learning_rate: Share = 0.2
    radius: Radius | None = None  # at the first update; by default half the map's longer side
    final_radius: Radius = 0.5

    @property
    def network(self) -> KohonenMap:
        rows, columns = self.width(self.rows, "rows"), self.width(self.columns, "columns")
        if rows * columns > limits.WIDTH:
            raise FieldError(
                f"a map of {rows:,} × {columns:,} is past the limit of {limits.WIDTH:,} neurons. "
                "Make it smaller.",
                "rows",
            )
        return KohonenMap(self.width(self.inputs, "inputs"), rows * columns, columns=columns)

    def learner(self) -> KohonenMap:
        network = self.network
        longer = max(network.columns, network.neurons // network.columns)
        return replace(
            network,
            learning_rate=self.learning_rate,
            radius=self.radius or longer / 2,
            final_radius=self.final_radius,
            updates=self.updates,
        )


class Competitive(Unsupervised):
    family = "competitive"

    inputs: Width
    neurons: Width
    learning_rate: Share = 0.2
    leak: Share = 0.01  # the losers' share of the learning rate

    @property
    def network(self) -> CompetitiveLayer:
        sizes = self.width(self.inputs, "inputs"), self.width(self.neurons, "neurons")
        return CompetitiveLayer(*sizes)

    def learner(self) -> CompetitiveLayer:
        return replace(self.network, learning_rate=self.learning_rate, leak=self.leak)
