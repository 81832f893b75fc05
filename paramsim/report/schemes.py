"""A scheme's options, as `paramsim show` prints them."""

from pydantic.fields import FieldInfo

from paramsim.schemes import registry
from paramsim.specs.reading.fields import OneOf


def describe_scheme(name: str) -> str:
    entry = registry.BUNDLED[name]
    lines = [
        f"# {name}: {entry.summary}",
        f"# It runs on {entry.kind} machines, for these workloads: {', '.join(entry.programs)}.",
        "# Its options, with their defaults:",
    ]
    options: dict[str, FieldInfo] = {}
    for family in reversed(entry.programs):
        options |= registry.scheme(name, family).options.model_fields
    for option, field in sorted(options.items()):
        choices = [mark.names for mark in field.metadata if isinstance(mark, OneOf)]
        default = "" if field.default is None else str(field.default).lower()
        lines.append(
            f"scheme.{option}: {default}" + (f"  # {' | '.join(choices[0])}" if choices else "")
        )
    return "\n".join(lines if options else [*lines[:2], "# It has no options."])
