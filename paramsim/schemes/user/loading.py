"""A scheme from a user's Python file, or from an installed package's entry point."""

import inspect
import sys
from collections.abc import Mapping
from pkgutil import resolve_name
from types import ModuleType
from typing import Annotated, Any

from pydantic import create_model

from paramsim.errors import InputError, NotApplicable
from paramsim.schemes.scheme import Outcome, Scheme
from paramsim.schemes.user import driver
from paramsim.schemes.user.imports import Imports
from paramsim.specs.code import Code
from paramsim.specs.machines.machine import Machine
from paramsim.specs.reading import units
from paramsim.specs.reading.fields import Flag, Spec, Text, reads
from paramsim.specs.workloads.workload import Workload

_OPTION_TYPES: dict[type, Any] = {
    bool: Flag,
    int: Annotated[int, reads(units.whole_number)],
    float: Annotated[float, reads(units.number)],
    str: Text,
}
_LOADED: dict[Code, tuple[Scheme, Imports]] = {}


def find(code: Code, machine: Machine, workload: Workload) -> Scheme:
    scheme = load(code)
    if machine.kind != "mimd" or workload.family != "backprop":
        raise NotApplicable(
            f"your own scheme runs layered back-propagation on a MIMD machine, and this is "
            f"{workload.family} on {machine.name}, which is {machine.kind}. Try mlp on ipsc860."
        )
    return scheme


def load(code: Code) -> Scheme:
    if code not in _LOADED or (code.modules is None and _LOADED[code][1].outdated()):
        _LOADED[code] = _load(code)
    return _LOADED[code][0]


def pinned(code: Code) -> Code:
    """With the text of the user's modules that it imports. A later edit no longer reaches it."""
    load(code)
    whole = _LOADED[code][1].pinned()
    _LOADED[whole] = _LOADED[code]
    return whole


def _load(code: Code) -> tuple[Scheme, Imports]:
    try:
        imports = Imports(code)
        with imports.active():
            found = resolve_name(code.origin) if code.source is None else _module(code, code.source)
    except SyntaxError as error:
        place = f"{error.filename}:{error.lineno}"
        place = place if error.filename else driver.line_of(error, code.origin)
        raise InputError(f"{place}: {error.msg}. Mend the Python.") from None
    except Exception as error:
        place = driver.line_of(error, code.origin)
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error
    program: Any = getattr(found, "program", found)
    if not inspect.isgeneratorfunction(program):
        raise InputError(
            f"{code.origin}: a scheme needs a generator function. Write 'def program(node):', "
            "with a `yield` for each operation."
        )
    options = _options(code, getattr(found, "OPTIONS", program.__globals__.get("OPTIONS", {})))

    def run(job: Any) -> Outcome:
        with imports.active():
            return driver.run(program, job)

    return Scheme(run, options), imports


def _module(code: Code, source: str) -> ModuleType:
    """From the text that was read, so that a worker on another machine runs the same code."""
    module = ModuleType(f"paramsim_scheme_{code.name}")
    module.__file__ = code.origin
    sys.modules[module.__name__] = module  # dataclasses look their module up
    exec(compile(source, code.origin, "exec"), module.__dict__)
    return module


def _options(code: Code, defaults: Any) -> type[Spec]:
    if not isinstance(defaults, Mapping) or not all(
        isinstance(name, str) and name.islower() and name[0] != "_" and type(value) in _OPTION_TYPES
        for name, value in defaults.items()
    ):
        raise InputError(
            f"{code.origin}: OPTIONS maps names in lower case to default numbers, Booleans or "
            'text, such as {"chunk": 1}.'
        )
    fields: Any = {name: (_OPTION_TYPES[type(value)], value) for name, value in defaults.items()}
    return create_model("Options", __base__=Spec, **fields)
