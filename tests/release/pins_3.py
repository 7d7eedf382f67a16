"""What 0.3.0 added: unseen cards, small decks, text, searches, the teacher and entries.

With 0.3.0 installed, `python tests/release/pins_3.py FOLDER` recorded tests/data/releases/3.
"""

import os
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

import pins
import pins_2
import solitaire_agents
import solitaire_env
from pins import digest, pick, run

THOUGHTFUL = {"base": "klondike", "thoughtful": True}
NAMES = ("klondike", "klondike-draw-1", "yukon", "simple-simon-mini", "needle-mini")
GAMES = {name: name for name in NAMES} | {"thoughtful": THOUGHTFUL}
TINY = pins_2.TINY | {"ppo.sample_share": 0.5}
PLAYED = {
    "greedy": ("klondike", {}),
    "sampled": ("yukon", {"sample": True, "seed": 2}),
    "guesses": ("klondike", {"guesses": 2}),
    "tree": ("needle-mini", {"simulations": 8}),
}
FACTS = """name = "Heuristic"
method = "Rules of thumb."
search = "greedy"
training = "none"
link = "https://example.org/heuristic"
deals = "1-1000"
"""


def trajectories(name, options, solution):
    return pins.trajectories(
        f"Solitaire-v0 {options}", {"Solitaire-v0": solution}, game=GAMES[name]
    )


def simulation(name):
    simulator = solitaire_env.Simulator(GAMES[name], "shaped")
    positions, seen = simulator.deal([10001, 10002, 10003, 2**70]), [simulator.rules]
    for turn in range(28):
        positions = positions[simulator.masks(positions).any(axis=1)]
        seen += [simulator.keys(positions), simulator.boards(positions)]
        seen += [simulator.observe(positions, kind) for kind in ("grid", "features", "cards")]
        seen.append(simulator.guess(seen[-1], seed=turn))
        seen.append(simulator.step(positions, pick(simulator.masks(positions), turn)))
        positions = seen[-1][0]
    return digest(*seen)


def texts(name, solution):
    """The text env along a win."""
    env = gym.make("SolitaireText-v0", game=GAMES[name])
    return digest(env.reset(options={"deal": 10001}), *map(env.step, solution))


def played(way):
    """The games of weights that this release trained."""
    game, options = PLAYED[way]
    result = solitaire_agents.evaluate(game, game, deals="10001-10004", prune=True, **options)
    return digest(result.games)


def _store_files():
    train = solitaire_agents.train
    train("klondike", "klondike", settings=TINY | {"env.openings": 0.5}, steps=128)
    train("yukon", "yukon", settings=TINY | {"teacher.simulations": 2}, steps=128)
    own = {"ppo.optimizer": "soap", "threads": 2}
    train("needle-mini", "custom", settings=TINY | own, steps=128, network=pins_2.PerCard)
    train("needle-mini", "needle-mini", settings=TINY, steps=128)
    for folder in "klondike", "yukon", "custom", "needle-mini":
        for path in (*Path(folder).glob("tensorboard/*"), Path(folder, "curve.png")):
            path.unlink()
        Path(folder, ".lock").unlink(missing_ok=True)

    Path("board.txt").write_text(pins.state("klondike")["state"]["board"])
    search = ("eval", "klondike", "--agent", "pretrained", "--guesses", "2")
    run(*search, "--deals", "10001-10006", "--json", "result.json.xz")
    run(*search, "--boards", "board.txt", "--json", "boards.json")
    run("review", "result.json.xz", "--positions", "5000", "--json", "review.json")
    run("solve", "yukon", "--positions", "5000", "--deals", "10001-10004", "--json", "solved.json")
    entry = ("eval", "needle-mini", "--agent", "heuristic", "--deals", "1-1000")
    run(*entry, "--json", "entry.json.xz")
    Path("entry.toml").write_text(FACTS)
    solitaire_agents.evaluate(
        lambda prompts: [prompt.split()[-1] for prompt in prompts],
        "needle-mini",
        deals="10001-10004",
        observation="text",
        prune=True,
    ).save("text.json")


def record():
    _store_files()
    solutions = {
        name: solitaire_agents.solve(game, deal=10001).moves for name, game in GAMES.items()
    }
    pins.write(
        {
            "solutions": solutions,
            "trajectories": {
                f"{name} {options}": trajectories(name, options, solutions[name])
                for name in GAMES
                for options in pins_2.OPTIONS
            },
            "simulations": {name: simulation(name) for name in GAMES},
            "texts": {name: texts(name, solutions[name]) for name in GAMES},
            "baselines": {
                f"{name} {agent}": pins.baseline_games(name, agent)
                for name in NAMES
                for agent in ("random", "heuristic")
            },
            "scores": {name: pins.scores(name, name) for name in ("klondike", "yukon")},
            "played": {way: played(way) for way in PLAYED},
            "states": {name: pins.state(game) for name, game in GAMES.items()},
            "packed": digest(solitaire_agents.Evaluation.load("result.json.xz").games),
            "sets": {
                f"{name} {part}": digest(np.array(solitaire_env.deal_numbers(name, part)))
                for name in NAMES
                for part in ("test:winnable", "test:easy", "validation:medium")
                if solitaire_env.deal_numbers(name, part)
            },
            "names": pins.public_names(),
            "commands": pins.commands(),
        }
    )


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    record()
