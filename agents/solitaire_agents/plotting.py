"""Loading Matplotlib, which Stable-Baselines3 imports too."""

import contextlib
import importlib.util
import os
import sys


def load_matplotlib() -> None:
    """Import it, even if `MPLBACKEND` names a backend that is not installed.

    A notebook hands its own backend down to every program that it starts. We draw without one.
    """
    backend = os.environ.get("MPLBACKEND")
    if not backend or "matplotlib" in sys.modules or not importlib.util.find_spec("matplotlib"):
        return
    del os.environ["MPLBACKEND"]
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with contextlib.suppress(ValueError):
        matplotlib.rcParams["backend"] = backend
