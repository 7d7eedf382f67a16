"""Train and play each rung, and write docs/benchmark/ladder.md. Usage: ladder.py [FAMILY]

Given a family, it only measures that one. Results are kept in runs/ladder and used again.
"""

import functools
import json
import runpy
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import gymnasium as gym
import torch

from solitaire_agents import Evaluation, SolitaireVecEnv, evaluate, solve, train
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.evaluation.verdicts import ceiling, describe_ceiling
from solitaire_env.deals import known_deals
from solitaire_env.files import write_atomically
from solitaire_env.games import GAMES, Game, find_game

ROOT = Path(__file__).parents[1]
WORK = ROOT / "runs" / "ladder"
DEALS, STEPS, SEEDS, POSITIONS = range(1, 1001), 150_000, range(3), 100_000
FAMILIES = {
    "needle": {"build": "alternate-colour", "reserve": "stack"},
    "simple-simon": {"move": "same-suit-run", "foundation": "suit"},
}
BETWEEN = {
    "needle": [
        {"ranks": 6, "columns": 5, "reserve_limit": 5},
        {"ranks": 9, "columns": 7, "reserve_limit": 9},
    ],
    "simple-simon": [
        {"ranks": 9, "suits": 2, "columns": 7},
        {"ranks": 9, "suits": 3, "columns": 8},
    ],
}

PAGE = """# The ladder

Pick a size at which your method has something to learn and can still learn it. The figures are
greedy wins, with pruning, on the first {deals:,} `test` deals. `python benchmarks/ladder.py` writes
this page.

- *Random* play is shown under the default mask, and then with pruning. On small decks luck wins
  many deals under the default mask, so set a learner beside the higher figure.
- *Stock PPO* is [`MaskablePPO` on the cards](../guides/first-agent.md#learning-from-the-cards),
  with {steps:,} steps. On the mini games it is the mean of three seeds,
  which are given in brackets; elsewhere it is one seed.
- *Move list* is [`MoveListPolicy`](../guides/moves.md), with as many steps and one seed.
- *Our PPO* is `solitaire-env train` with as many steps, and one seed. Its teacher's searches come
  on top of those.
- *Can be won* is the [solver's](solver.md) count, with its unknown deals as lost and then as won.

{sections}## Playing a rung

The rungs between the shipped games are [rules](../games/index.md#rules-files), dealt round the
columns:

```python
import gymnasium as gym

needle = {needle}
simon = {simon}
needle |= {needle_rung}
simon |= {simon_rung}
env = gym.make("solitaire_env:Solitaire-v0", game=needle, prune=True)
```
"""


def rungs(family: str) -> list[Game]:
    between = [
        find_game(FAMILIES[family] | size | {"name": f"{family}-rung-{number}"})
        for number, size in enumerate(BETWEEN[family], 1)
    ]
    return [GAMES[f"{family}-mini"], *between, GAMES[family]]


def rate(game: Game, name: str, make_agent: Callable[[], Any], prune: bool = True) -> float:
    if not (path := WORK / game.name / f"{name}.json").exists():
        evaluate(make_agent(), game, deals=DEALS, prune=prune, name=name).save(path)
    return Evaluation.load(path).win_rate


def stock_ppo(game: Game, seed: int) -> Any:
    name = f"{game.name}-{seed}-v0"
    gym.register(name, "solitaire_env:SolitaireEnv", max_episode_steps=500, kwargs={"game": game})
    with mock.patch.object(sys, "argv", ["", name, STEPS, seed]):
        return runpy.run_path(str(ROOT / "examples" / "mini_games.py"))["model"]


def row_scorer(game: Game) -> Any:
    learn = runpy.run_path(str(ROOT / "baselines" / "row_scorer.py"))["learn"]
    return learn(SimpleNamespace(steps=STEPS, vec_env=functools.partial(SolitaireVecEnv, game)), 0)


def our_ppo(game: Game) -> Any:
    folder, settings = WORK / game.name / "run", {"threads": 1, "validation.times": 1}
    return train(game, folder, steps=STEPS, settings=settings, resume=folder.exists()).agent()


def can_be_won(game: Game) -> str:
    known = known_deals(game)
    verdicts = [
        (known.get(deal) or solve(game, deal=deal, positions=POSITIONS)).verdict for deal in DEALS
    ]
    return describe_ceiling(ceiling(verdicts))


def row(game: Game, seeds: range) -> list[str]:
    stock = [rate(game, f"stock-{seed}", lambda seed=seed: stock_ppo(game, seed)) for seed in seeds]
    each = f" ({', '.join(f'{100 * one:.1f}' for one in stock)})" * (len(stock) > 1)
    size = f"{game.ranks} ranks, {game.suits} suits, {game.columns} columns"
    size += f", reserve of {game.reserve_limit}" * bool(game.reserve_limit)
    return [
        f"{game.title}: {size}" if game.name in GAMES else size,
        f"{rate(game, 'random-plain', lambda: 'random', prune=False):.1%}",
        f"{rate(game, 'random', lambda: 'random'):.1%}",
        f"{statistics.mean(stock):.1%}{each}",
        f"{rate(game, 'rows', lambda: row_scorer(game)):.1%}",
        f"{rate(game, 'ours', lambda: our_ppo(game)):.1%}",
        f"{rate(game, 'pretrained', lambda: 'pretrained'):.1%}" if game.name in GAMES else "",
        can_be_won(game),
    ]


def section(family: str) -> str:
    mini, *larger = rungs(family)
    rows = [row(mini, SEEDS), *(row(game, SEEDS[:1]) for game in larger)]
    players = ["Random", "Random, pruned", "Stock PPO", "Move list", "Our PPO", "Shipped agent"]
    table = Table(["Size", *players, "Can be won"], rows)
    return f"## Up to {GAMES[family].title}\n\n{table.markdown()}\n"


if __name__ == "__main__":
    torch.set_num_threads(1)
    if sys.argv[1:]:
        print(section(sys.argv[1]))
        sys.exit()
    page = PAGE.format(
        deals=len(DEALS),
        steps=STEPS,
        sections="".join(map(section, FAMILIES)),
        needle=json.dumps(FAMILIES["needle"]),
        simon=json.dumps(FAMILIES["simple-simon"]),
        needle_rung=json.dumps(BETWEEN["needle"][0]),
        simon_rung=json.dumps(BETWEEN["simple-simon"][0]),
    )
    write_atomically(ROOT / "docs" / "benchmark" / "ladder.md", page)
