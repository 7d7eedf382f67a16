"""The decorator for this folder's kernels, which are built from it, the layout and the engine."""

from pathlib import Path

from solitaire_env.runtime.jit import kernel_decorator

NETWORK_SOURCES = Path(__file__).parent, Path(__file__).parents[1] / "layout.py"
kernel = kernel_decorator(*NETWORK_SOURCES)
