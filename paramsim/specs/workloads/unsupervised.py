"""The files of a Hopfield network, a self-organising map and a competitive layer."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, ClassVar, Self

from pydantic import model_validator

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
    whole,
)
from paramsim.specs.workloads.digits import MayUseDigits
from paramsim.specs.workloads.workload import Width

_MOST_SWEEPS = 100

Radius = Annotated[float, Within(0.001, limits.WIDTH)]


class Unsupervised(MayUseDigits):
    """One slab of neurons, each with a weight for every input."""

    quality: ClassVar[str] = "quantisation_error"  # the result that says how well it learned

    data: Annotated[str, OneOf("random", "digits")] = "random"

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
    sweeps: Annotated[int, reads(whole(1, _MOST_SWEEPS)), WHOLE] = 5
    noise: Share = 0.1  # the chance that a cue has a state flipped

    @property
    def network(self) -> HopfieldNetwork:
        neurons = self.width(self.neurons, "neurons")
        return HopfieldNetwork(neurons, neurons, self.sweeps)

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
