"""What training lowers."""

from dataclasses import dataclass

from paramsim.core.work import Count, Floats, Work


@dataclass(frozen=True)
class Loss:
    """Half the squared error, summed over the outputs and the patterns."""

    def gradient(self, y: Floats, targets: Floats) -> Floats:
        return y - targets

    def work(self, outputs: Count) -> Work:
        return Work(add=outputs)
