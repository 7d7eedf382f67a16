"""Let our own agents play, and write their entries in leaderboard/.

Usage: own_entries.py [GAME[/ENTRY] ...]. An entry that exists is kept, so a stopped script goes on:
delete an agent's entries when it changes. From nothing it takes about five hours, two of which
go to training the thoughtful agent.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from solitaire_agents import evaluate, train
from solitaire_agents.evaluation.entries import Facts, listed_games, thoughtful
from solitaire_agents.evaluation.results import search_of
from solitaire_agents.networks.loading import read_any_weights
from solitaire_agents.networks.weights import pretrained_path, weights_path
from solitaire_env.deals.sets import CHALLENGE
from solitaire_env.files import write_atomically
from solitaire_env.games import GAMES, Game

ROOT = Path(__file__).parents[1]
OURS, KLONDIKE = (GAMES["simple-simon"], GAMES["needle"]), GAMES["klondike"]
FIRST, SEARCHED = "1-1000", "1-2000"
GUESSES = {"klondike": {4: FIRST, 24: "1-5000"}, "spider": {8: FIRST, 64: FIRST}}

REMAKE = "scripts/remake_agent.py"
# Each agent's method, and where its code or recipe is.
METHODS = {
    "random": ("Any allowed move, with equal chances.", "docs/guides/evaluation.md"),
    "heuristic": (
        "Fixed preferences among moves, with no learning.",
        "agents/solitaire_agents/policies/heuristic.py",
    ),
    "generalist": ("One card-graph network for many games, by PPO from the shaped reward.", REMAKE),
    "pretrained": (
        "A card-graph network for this game, by PPO from the shaped reward. "
        "In Simple Simon, tree search taught it too.",
        REMAKE,
    ),
    "sparse": ("A card-graph network, by PPO from the game's own reward.", "configs/sparse.toml"),
    "thoughtful": (
        "The second run of Klondike's pretrained agent, trained on with every card seen.",
        "configs/agents/thoughtful.toml",
    ),
}


class Row(NamedTuple):
    agent: str
    deals: str = "test"
    options: dict[str, Any] | None = None

    @property
    def stem(self) -> str:
        words = [
            f"no-{key}" if value is False else key if value is True else f"{key}-{value}"
            for key, value in (self.options or {}).items()
        ]
        return "-".join([self.agent, *words, *[CHALLENGE] * (self.deals == CHALLENGE)])


def rows_of(game: Game) -> Iterator[Row]:
    if game.thoughtful:
        yield from [Row("thoughtful")] * (game == thoughtful(KLONDIKE))
        return
    baselines = "test" if game in (*OURS, KLONDIKE) else FIRST
    yield from (Row("random", baselines), Row("heuristic", baselines))
    if pretrained_path(game):
        whole = SEARCHED if game.is_like_spider and game.name != "spider-1-suit" else "test"
        yield Row("pretrained", whole if game.has_full_deck else FIRST)
    if game.is_open and game.has_full_deck:
        yield Row("generalist", SEARCHED if game in OURS else FIRST)
    for guesses, deals in GUESSES.get(game.name, {}).items():
        yield Row("pretrained", deals, {"guesses": guesses})
    if game in OURS:
        yield Row("sparse", SEARCHED)
        yield Row("pretrained", SEARCHED, {"prune": False, "sample": True})
        yield Row("pretrained", SEARCHED, {"sample": True})
        yield from (Row("pretrained", deals, {"beam": 32}) for deals in (FIRST, CHALLENGE))
        yield from (Row(agent, CHALLENGE) for agent in ("heuristic", "generalist", "pretrained"))


def source_of(game: Game, agent: str) -> str | Path:
    if agent == "thoughtful":
        remake = [sys.executable, REMAKE, agent]
        return ROOT / subprocess.check_output(remake, cwd=ROOT, text=True).splitlines()[-1]
    if agent != "sparse":
        return agent
    if not (folder := ROOT / "runs" / "entries" / f"{game.name}-{agent}").exists():
        return train(game, folder, config=agent, settings={"threads": 1}).best
    return train(game, folder, resume=True).best


def cost_of(game: Game, source: str | Path) -> str:
    if source in ("random", "heuristic"):
        return "none"
    steps, _, cpu_seconds = read_any_weights(weights_path(game, source)).header.total_training()
    return f"{steps / 1e6:.0f}M steps, {cpu_seconds / 60:.0f} CPU min"


def write_entry(game: Game, row: Row, path: Path) -> None:
    source, options = source_of(game, row.agent), {"prune": True} | (row.options or {})
    evaluate(source, game, deals=[10001], **options)  # loads the kernels
    began = time.process_time()
    result = evaluate(source, game, deals=row.deals, name=row.agent, progress=True, **options)
    seconds = (time.process_time() - began) / len(result.games)
    # Only wins are replayed, and the moves of lost games would double the files.
    games = [record if record["won"] else record | {"moves": []} for record in result.games]
    result.model_copy(update={"games": games}).save(path.with_suffix(".json.xz"))
    method, link = METHODS[row.agent]
    facts = Facts(
        name=row.agent,
        method=method,
        search=search_of(result),
        training=cost_of(game, source),
        link=link,
        deals=row.deals,
        cpu_seconds=float(f"{seconds:.2g}"),
    )
    write_atomically(path, tomli_w.dumps(facts.model_dump()))


if __name__ == "__main__":
    for game in listed_games():
        for row in rows_of(game):
            path = ROOT / "leaderboard" / game.name / f"{row.stem}.toml"
            is_wanted = {game.name, f"{game.name}/{row.stem}"} & {*sys.argv[1:]} or not sys.argv[1:]
            if is_wanted and not path.exists():
                write_entry(game, row, path)
