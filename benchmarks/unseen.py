"""Play the games with unseen cards, and write docs/benchmark/unseen.md.

Results are kept in runs/unseen and used again. From nothing it takes about 20 minutes.
"""

import json
import time
from pathlib import Path

from solitaire_agents import Evaluation, evaluate
from solitaire_agents.evaluation.intervals import paired_interval
from solitaire_agents.evaluation.results import search_of
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.hardware import processor_name
from solitaire_agents.networks.weights import read_weights
from solitaire_env.files import write_atomically
from solitaire_env.games import GAMES, Game

ROOT = Path(__file__).parents[1]
WORK = ROOT / "runs" / "unseen"
KLONDIKE = GAMES["klondike"]
GUESSES, SEARCHED = 8, 1000

PAGE = """# Games with unseen cards

`python benchmarks/unseen.py` writes this page. The agents
[see no unseen card](../guides/unseen.md), take no move back, and play each `test` deal once, with
pruning. CPU time is for one game, on an {hardware}.

{sections}## Published play

These are for Klondike with a draw of three. Both may move a card off a foundation, which ours may
not, and they played other deals.

| Player | Wins | Search |
|---|---:|---:|
| Bjarnason, Fern and Tadepalli, ICAPS 2009 | 36.97% ± 1.92 | A tree over guesses |
| lonelybot, by its README | 44.52% ± 0.50 | A tree, about 4 s a game |

A solver that sees every card wins [far more](deals.md#how-many-can-be-won). No fair player can
reach that ceiling.

## What the agents cost

Each learned by PPO, on one thread, from the [shipped recipes](../reference/recipes.md). The other
two started from Klondike's agent, whose training is counted in theirs.

{training}"""


def measured(game: Game, agent: str, deals: int, guesses: int | None) -> tuple[Evaluation, float]:
    path = WORK / game.name / f"{agent}-{guesses}.json"
    if not (timing := path.with_suffix(".seconds")).exists():
        evaluate(agent, game, deals=[10001], guesses=guesses)  # loads the kernels
        began = time.process_time()
        result = evaluate(agent, game, deals=f"1-{deals}", prune=True, guesses=guesses)
        seconds = (time.process_time() - began) / deals
        result.save(path)
        write_atomically(timing, json.dumps(seconds))
    return Evaluation.load(path), json.loads(timing.read_text())


def row(result: Evaluation, seconds: float) -> list[str]:
    interval = "{:.1%} to {:.1%}".format(*result.ci95)
    cells = [f"{result.win_rate:.1%}", interval, search_of(result), f"{len(result.games):,}"]
    return [result.agent, *cells, f"{float(f'{1000 * seconds:.2g}'):,g} ms"]


def gain(searched: Evaluation, greedy: Evaluation) -> str:
    pairs = [(a["won"], b["won"]) for a, b in zip(searched.games, greedy.games, strict=False)]
    more, fewer = pairs.count((True, False)), pairs.count((False, True))
    low, high = (100 * end for end in paired_interval(more, fewer, len(pairs)))
    return (
        f"Luck decides much of a game. On the same {len(pairs):,} deals greedy play wins "
        f"{sum(won for _, won in pairs) / len(pairs):.1%},\nso the search gains "
        f"{100 * (more - fewer) / len(pairs):.1f} points "
        f"(95% interval {low:.1f} to {high:.1f}).\n\n"
    )


def section(game: Game) -> str:
    results = [measured(game, one, 10_000, None) for one in ("random", "heuristic", "pretrained")]
    remark = ""
    if game == KLONDIKE:
        results.append(measured(game, "pretrained", SEARCHED, GUESSES))
        remark = gain(results[-1][0], results[-2][0])
    columns = ["Agent", "Wins", "95% interval", "Search", "Deals", "CPU"]
    return (
        f"## {game.title}\n\n{Table(columns, [row(*one) for one in results]).markdown()}\n{remark}"
    )


def cost(game: Game) -> list[str]:
    header = read_weights(game, "pretrained").header
    steps, seconds = header.total_training()
    shape = f"{header.network.rounds} x {header.network.width}"
    return [game.title, shape, f"{steps:,}", f"{seconds / 60:.0f}"]


if __name__ == "__main__":
    games = [game for game in GAMES.values() if game.has_unseen]
    training = Table(["Agent", "Rounds x width", "Steps", "Minutes"], [*map(cost, games)])
    page = PAGE.format(
        hardware=processor_name(),
        sections="".join(map(section, games)),
        training=training.markdown(),
    )
    write_atomically(ROOT / "docs" / "benchmark" / "unseen.md", page)
