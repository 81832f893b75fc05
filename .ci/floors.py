"""Prints pip constraints that hold each dependency, extras included, at its lowest version."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = {name: needs for name, needs in project["optional-dependencies"].items() if name != "dev"}
for requirement in sum(extras.values(), project["dependencies"]):
    if not (floor := re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement)):
        sys.exit(f"pyproject.toml: '{requirement}' has no lowest version. Add >=VERSION.")
    print(f"{floor[1]}=={floor[2]}")
