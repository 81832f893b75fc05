"""Importing Matplotlib, whatever backend the environment names. Files are drawn without one."""

import os
import sys
from contextlib import suppress


def import_matplotlib() -> None:
    """Jupyter passes on its MPLBACKEND, and a plain import fails where that is not installed."""
    if "matplotlib" in sys.modules or not os.environ.get("MPLBACKEND"):
        return
    backend = os.environ.pop("MPLBACKEND")
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = backend  # for the caller's own plots
