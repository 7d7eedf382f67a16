"""Agents, evaluation and a solver for the games of `solitaire_env`.

Names load on first use, so that torch is needed only for `CardGraphPolicy` and `SolitaireVecEnv`.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from solitaire_agents.agents import load_agent
    from solitaire_agents.cluster import ray_cluster
    from solitaire_agents.evaluation import evaluate
    from solitaire_agents.results import Evaluation
    from solitaire_agents.search.solver import Solution, solve
    from solitaire_agents.training.policy import CardGraphPolicy
    from solitaire_agents.training.vec_env import SolitaireVecEnv

__all__ = [
    "CardGraphPolicy",
    "Evaluation",
    "SolitaireVecEnv",
    "Solution",
    "evaluate",
    "load_agent",
    "ray_cluster",
    "solve",
]

_MODULES = {
    "CardGraphPolicy": "training.policy",
    "Evaluation": "results",
    "SolitaireVecEnv": "training.vec_env",
    "Solution": "search.solver",
    "evaluate": "evaluation",
    "load_agent": "agents",
    "ray_cluster": "cluster",
    "solve": "search.solver",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
