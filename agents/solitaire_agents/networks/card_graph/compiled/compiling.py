"""The decorator for this folder's kernels, which are built from it and from the rules."""

from pathlib import Path

from solitaire_env.runtime.jit import CORE, kernel_decorator

NETWORK = Path(__file__).parent
kernel = kernel_decorator(CORE, NETWORK)
