"""How fast everything is, as Markdown. Usage: speed.py [SECTION ...]

Run it on an idle machine. The method is in the manual, under Speed.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from replays import (
    AS_IN_TRAINING,
    WARM_UP_STEPS,
    Replay,
    chooser,
    open_spiel_replay,
    single_replay,
    text_replay,
    vector_replay,
)
from solitaire_agents import evaluate
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.hardware import processor_name
from solitaire_env import Simulator
from solitaire_env.games import GAMES, Game

OURS = [GAMES["simple-simon"], GAMES["needle"], GAMES["klondike"], GAMES["spider"]]
REPEATS = 5
PAIRS = 7  # of replays, ours and then the baseline's


def paired(replay: Replay, baseline: Replay) -> tuple[float, float]:
    """The rate, to three digits, and its ratio to the baseline's in the same seconds."""
    pairs = [(replay(), baseline()) for _ in range(PAIRS)]
    rate = statistics.median(ours for ours, _ in pairs)
    return float(f"{rate:.3g}"), statistics.median(ours / theirs for ours, theirs in pairs)


def by_game(heading: str, rows: dict[str, Callable[[Game], str]]) -> Table:
    cells = [[label, *map(measure, OURS)] for label, measure in rows.items()]
    return Table([heading, *(game.title for game in OURS)], cells)


def stepping() -> list[Table]:
    others = {
        "OpenSpiel `solitaire`": (baseline := open_spiel_replay()),
        "`CartPole-v1`, `gym.make`": single_replay("CartPole-v1"),
        "`CartPole-v1`, native vector, 1,024 envs": vector_replay("CartPole-v1", 1024),
    }

    usual = statistics.median(baseline() for _ in range(3 * PAIRS))

    def shown(replay: Replay) -> str:
        """The machine's speed drifts, so each rate is scaled to that of one baseline."""
        ratio = 1 if replay is baseline else paired(replay, baseline)[1]
        return f"{float(f'{ratio * usual:.3g}'):,.0f} ({ratio:.{1 if ratio < 20 else 0}f}x)"

    def single(**options: Any) -> Callable[[Game], str]:
        return lambda game: shown(single_replay(game.env_id, **options))

    def vector(count: int, **options: Any) -> Callable[[Game], str]:
        return lambda game: shown(vector_replay(game.env_id, count, **options))

    rows = {"`gym.make`": single(), "`gym.make`, `prune=True`": single(prune=True)}
    rows["`gym.make`, the move list"] = lambda game: shown(single_replay(game.moves_env_id, 10_000))
    rows["`gym.make`, text"] = lambda game: shown(text_replay(game.name))
    for count in (1, 16, 128, 1024, 8192):
        rows[f"`make_vec`, {count:,}"] = vector(count)
    rows["`make_vec`, 1,024, `prune=True`"] = vector(1024, prune=True)
    for kind in ("grid", "features"):
        rows[f'`make_vec`, 1,024, `"{kind}"`'] = vector(1024, steps=50, observation=kind)
    rows["`make_vec`, 1,024, as in training"] = vector(1024, steps=50, **AS_IN_TRAINING)
    rows["`make_vec`, 1,024, the move list"] = lambda game: shown(
        vector_replay(game.moves_env_id, 1024, steps=50)
    )
    baselines = Table(
        ["Baseline", "Steps/s"], [[name, shown(replay)] for name, replay in others.items()]
    )
    return [baselines, by_game("Steps/s (times OpenSpiel)", rows)]


def simulator() -> list[Table]:
    baseline = open_spiel_replay()

    def measure(kind: str) -> Callable[[Game], str]:
        return lambda game: "{:,.0f} ({:.0f}x)".format(*paired(node_replay(game, kind), baseline))

    rows = {f'With `"{kind}"`': measure(kind) for kind in ("cards", "features")}
    return [by_game("Nodes/s (times OpenSpiel)", rows)]


def node_replay(game: Game, kind: str) -> Replay:
    """What a search does for each node: step, and then the new position's mask and observation."""
    env = gym.make_vec(game.env_id, 4096, autoreset_mode="SameStep")
    choose = chooser(env)
    _, info = env.reset(seed=0)
    for _ in range(10):
        info = env.step(choose(info))[-1]
    positions = env.unwrapped.positions()
    actions = choose(info)
    rules = Simulator(game)

    def expand() -> None:
        following, _, _ = rules.step(positions, actions)
        rules.masks(following)
        rules.observe(following, kind)

    expand()
    return lambda: 10 * len(positions) / timeit.timeit(expand, number=10)


def evaluation() -> list[Table]:
    baseline = open_spiel_replay()

    def measure(agent: str, deals: range) -> Callable[[Game], str]:
        def replay(game: Game) -> float:
            began = time.perf_counter()
            result = evaluate(agent, game, deals=deals)
            return sum(len(one["moves"]) for one in result.games) / (time.perf_counter() - began)

        return lambda game: "{:,.0f} ({:.1f}x)".format(*paired(lambda: replay(game), baseline))

    rows = {
        "Random play, 1 deal": measure("random", range(10001, 10002)),
        "Random play, 500 deals": measure("random", range(10001, 10501)),
    }
    return [by_game("Moves/s (times OpenSpiel)", rows)]


def threads() -> list[Table]:
    def measure(game: Game) -> str:
        two, one = (vector_replay(game.env_id, 8192, num_threads=count) for count in (2, 1))
        return "{:,.0f} ({:.2f}x)".format(*paired(two, one))

    return [by_game("Steps/s (times one thread)", {"`make_vec`, 8,192, `num_threads=2`": measure})]


def memory() -> list[Table]:
    def per_env(count: int, **options: Any) -> Callable[[Game], str]:
        def measure(game: Game) -> str:
            gym.make_vec(game.env_id, 1, **options).reset()
            tracemalloc.start()
            env = gym.make_vec(game.env_id, count, **options)
            state, choose, info = (
                tracemalloc.get_traced_memory()[0],
                chooser(env),
                env.reset(seed=0)[1],
            )
            for _ in range(WARM_UP_STEPS if options else 5):
                info = env.step(choose(info))[4]
            running = tracemalloc.get_traced_memory()[0]
            tracemalloc.stop()
            return f"{state / count:,.0f} / {running / count:,.0f}"

        return measure

    per_env(1)(GAMES["needle"])  # loads the kernels
    rows = {f"{count:,} envs": per_env(count) for count in (1024, 65536)}
    rows["1,024 envs, `prune=True`"] = per_env(1024, prune=True)
    return [by_game("Bytes per env: state / in use, with outputs", rows)]


def start_up() -> list[Table]:
    code = "import gymnasium as gym; e = gym.make('solitaire_env:Needle-v0'); e.reset(); e.step(0)"
    with tempfile.TemporaryDirectory() as cache:
        seconds = []
        for _ in range(1 + REPEATS):
            began, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", code], env=environment, check=True)
            seconds.append(time.perf_counter() - began)
    rows = [["Cold", f"{seconds[0]:.1f}"], ["Warm", f"{statistics.median(seconds[1:]):.2f}"]]
    return [Table(["Python, import, make and first step", "Seconds"], rows)]


def drawing() -> list[Table]:
    def measure(game: Game) -> str:
        env = gym.make(game.env_id, render_mode="rgb_array")
        env.reset(seed=0)

        def run() -> float:
            began = time.perf_counter()
            for _ in range(100):
                env.render()
            return 100 / (time.perf_counter() - began)

        return f"{statistics.median(run() for _ in range(REPEATS)):,.0f}"

    return [by_game("Frames/s", {"`rgb_array`, 52 cards": measure})]


if __name__ == "__main__":
    sections = {
        section.__name__: section
        for section in (stepping, simulator, evaluation, threads, memory, start_up, drawing)
    }
    print(f"{processor_name()}, {os.cpu_count()} cores, Python {sys.version.split()[0]}\n")
    for name in sys.argv[1:] or sections:
        print(*(table.markdown(as_text=False) for table in sections[name]()), sep="\n", flush=True)
