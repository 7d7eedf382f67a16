"""The searches' kernels, which are built from this folder, the compiled network and the engine."""

from pathlib import Path

from solitaire_agents.networks.card_graph.compiled.compiling import NETWORK_SOURCES
from solitaire_env.runtime.jit import kernel_decorator

kernel = kernel_decorator(*NETWORK_SOURCES, Path(__file__).parent)
