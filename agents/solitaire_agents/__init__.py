"""Agents, evaluation and a solver for the games of `solitaire_env`.

Names load on first use, so that torch is needed only for `CardGraphPolicy` and `SolitaireVecEnv`.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from solitaire_agents.evaluation.evaluator import evaluate
    from solitaire_agents.evaluation.results import Evaluation
    from solitaire_agents.integrations.ray_cluster import ray_cluster
    from solitaire_agents.policies.loading import load_agent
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
    "Evaluation": "evaluation.results",
    "SolitaireVecEnv": "training.vec_env",
    "Solution": "search.solver",
    "evaluate": "evaluation.evaluator",
    "load_agent": "policies.loading",
    "ray_cluster": "integrations.ray_cluster",
    "solve": "search.solver",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
