"""A discrete-event simulator of parallel machines that train neural networks.

The names in `__all__` are the public interface, and keep working from release to release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from paramsim.errors import InputError, RunFailed
from paramsim.version import __version__

if TYPE_CHECKING:
    from paramsim.api import Result, run, simulate
    from paramsim.program.node import Node
    from paramsim.program.parts.part import Part

__all__ = ["InputError", "Node", "Part", "Result", "RunFailed", "__version__", "run", "simulate"]

# Loaded on first use, so that `paramsim --help` does not wait for NumPy.
_HOMES = {
    "Node": "program.node",
    "Part": "program.parts.part",
    "Result": "api",
    "run": "api",
    "simulate": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'paramsim' has no attribute '{name}'")
    return getattr(import_module(f"paramsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
