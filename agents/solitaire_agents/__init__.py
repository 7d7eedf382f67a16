"""Agents, training, evaluation and a solver for the games of `solitaire_env`.

Names load on first use, so that only `train` and the names for torch and Stable-Baselines3 need
torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from solitaire_agents.plotting import load_matplotlib as _load_matplotlib
from solitaire_env.errors import require as _require

if TYPE_CHECKING:
    from solitaire_agents.cluster import ray_cluster
    from solitaire_agents.evaluation.comparison import Comparison, compare
    from solitaire_agents.evaluation.evaluator import evaluate
    from solitaire_agents.evaluation.method_runs import Report
    from solitaire_agents.evaluation.results import Evaluation
    from solitaire_agents.methods.running import benchmark
    from solitaire_agents.methods.task import Task
    from solitaire_agents.networks.card_graph.module import CardGraph
    from solitaire_agents.policies.loading import load_agent
    from solitaire_agents.puzzles.lines import load_puzzles, puzzle_reward
    from solitaire_agents.search.solver import Solution, solve
    from solitaire_agents.search.tree import tree_search
    from solitaire_agents.training.launch import train
    from solitaire_agents.training.policy import CardGraphPolicy
    from solitaire_agents.training.row_policy import MoveListPolicy
    from solitaire_agents.training.tasks.vec_env import SolitaireVecEnv

__all__ = [
    "CardGraph",
    "CardGraphPolicy",
    "Comparison",
    "Evaluation",
    "MoveListPolicy",
    "Report",
    "SolitaireVecEnv",
    "Solution",
    "Task",
    "benchmark",
    "compare",
    "evaluate",
    "load_agent",
    "load_puzzles",
    "puzzle_reward",
    "ray_cluster",
    "solve",
    "train",
    "tree_search",
]

_MODULES = {
    "CardGraph": "networks.card_graph.module",
    "CardGraphPolicy": "training.policy",
    "Comparison": "evaluation.comparison",
    "Evaluation": "evaluation.results",
    "MoveListPolicy": "training.row_policy",
    "Report": "evaluation.method_runs",
    "SolitaireVecEnv": "training.tasks.vec_env",
    "Solution": "search.solver",
    "Task": "methods.task",
    "benchmark": "methods.running",
    "compare": "evaluation.comparison",
    "evaluate": "evaluation.evaluator",
    "load_agent": "policies.loading",
    "load_puzzles": "puzzles.lines",
    "puzzle_reward": "puzzles.lines",
    "ray_cluster": "cluster",
    "solve": "search.solver",
    "train": "training.launch",
    "tree_search": "search.tree",
}
_NEEDS = {
    "CardGraph": "torch",
    "CardGraphPolicy": "sb3_contrib",
    "MoveListPolicy": "sb3_contrib",
    "SolitaireVecEnv": "stable_baselines3",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in _NEEDS:
        _require("train", "torch", _NEEDS[name])
        _load_matplotlib()
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
