"""What 0.2.0 added: six games, rules of one's own, the simulator, `train`, `CardGraph`, reviews.

With 0.2.0 installed, `python tests/release/pins_2.py FOLDER` recorded tests/data/releases/2.
"""

import os
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import MaskablePPO

import pins
import solitaire_agents
import solitaire_env
from pins import digest, pick, run

IDS = pins.IDS | {
    "haystack": "Haystack-v0",
    "freecell": "FreeCell-v0",
    "bakers-game": "BakersGame-v0",
    "seahaven-towers": "SeahavenTowers-v0",
    "beleaguered-castle": "BeleagueredCastle-v0",
    "streets-and-alleys": "StreetsAndAlleys-v0",
}
OWN = {
    "name": "ladder",
    "columns": 9,
    "build": "alternate-colour",
    "move": "run",
    "empty": "king",
    "reserve": "cells",
    "reserve_limit": 3,
    "aces": "founded",
}
GAMES = {name: name for name in IDS} | {"ladder": OWN}
OPTIONS = ("cards score plain", "grid win pruned", "features shaped pruned")
TINY = {
    "threads": 1,
    "env.num_envs": 16,
    "network.rounds": 1,
    "ppo.n_steps": 8,
    "ppo.batch_size": 64,
    "ppo.optimizer": "adam",
    "validation": {"times": 1, "deals": 4},
}


class PerCard(torch.nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.card = torch.nn.Linear(observation_space.shape[0] // 52, int(action_space.n) // 52)

    def forward(self, observations, masks):
        logits = self.card(observations.reshape(len(observations), 52, -1)).flatten(1)
        return logits, logits.mean(dim=1)


def trajectories(name, options, solution):
    env_id, own = (IDS[name], {}) if name in IDS else ("Solitaire-v0", {"game": OWN})
    return pins.trajectories(f"{env_id} {options}", {env_id: solution}, **own)


def simulation(name):
    simulator = solitaire_env.Simulator(GAMES[name], "shaped")
    positions, seen = simulator.deal([10001, 10002, 10003, 2**70]), [simulator.rules]
    for turn in range(28):
        positions = positions[simulator.masks(positions).any(axis=1)]
        seen += [simulator.keys(positions), simulator.won(positions), simulator.boards(positions)]
        seen += [simulator.observe(positions, kind) for kind in ("cards", "grid", "features")]
        seen.append(simulator.step(positions, pick(simulator.masks(positions), turn)))
        positions = seen[-1][0]
    return digest(*seen)


def starts(name):
    """Head starts, boards in turn, and the text of a position."""
    options = {"id": "Solitaire-v0", "num_envs": 4, "game": GAMES[name], "render_mode": "ansi"}
    ahead = gym.make_vec(**options, head_start=[0, 1, 3])
    seen = [ahead.reset(seed=5), ahead.positions(), ahead.render()]
    listed = gym.make_vec(**options, boards=seen[-1][::-1], deal_order="sequential")
    return digest(*seen, listed.reset(seed=0))


def graph_outputs(graph):
    simulator = solitaire_env.Simulator(OWN)
    positions = simulator.deal([10001, 10002])
    masks = torch.tensor(simulator.masks(positions))
    logits, values = graph(torch.tensor(simulator.observe(positions, "features")), masks)
    return [*logits[masks].tolist(), *values.tolist()]


def _store_files():
    rules = "".join(f"{key} = {value!r}\n" for key, value in OWN.items())
    Path("ladder.toml").write_text(rules)
    train, soap = solitaire_agents.train, {"ppo.optimizer": "soap", "env.head_start": [0, 20]}
    train(OWN, "ladder", settings=TINY | soap, steps=128)
    train("freecell", "custom", settings=TINY, steps=128, network=PerCard)
    train("mix", "mix", settings=TINY | {"mix.games": ["needle", "random"]}, steps=128)
    solitaire_agents.CardGraph.load(OWN, "ladder").save("graph.safetensors")
    heuristic = ("eval", "ladder.toml", "--agent", "heuristic")
    run(*heuristic, "--deals", "10001-10006", "--json", "result.json")
    Path("board.txt").write_text(pins.state(OWN)["state"]["board"])
    sampled = ("eval", "ladder.toml", "--agent", "generalist", "--sample")
    run(*sampled, "--boards", "board.txt", "--json", "boards.json")
    run("review", "result.json", "--positions", "5000", "--json", "review.json")
    solve = ("solve", "ladder.toml", "--positions", "2000", "--deals", "10001-10004")
    run(*solve, "--json", "verdicts.json")
    env = solitaire_agents.SolitaireVecEnv(OWN, 1, observation="features", prune=True)
    model = MaskablePPO(
        solitaire_agents.CardGraphPolicy, env, n_steps=8, batch_size=8, policy_kwargs={"rounds": 1}
    )
    model.save("model.zip")
    for folder in "ladder", "custom", "mix":
        for path in (*Path(folder).glob("tensorboard/*"), Path(folder, "curve.png")):
            path.unlink()
        Path(folder, ".lock").unlink(missing_ok=True)
    return solitaire_agents.evaluate(model, OWN, deals=[10001]).games[0]["moves"]


def record():
    solutions = {
        name: solitaire_agents.solve(game, deal=10001).moves for name, game in GAMES.items()
    }
    pins.write(
        {
            "model_moves": _store_files(),
            "solutions": solutions,
            "trajectories": {
                f"{name} {options}": trajectories(name, options, solutions[name])
                for name in GAMES
                for options in OPTIONS
            },
            "simulations": {name: simulation(name) for name in GAMES},
            "starts": {name: starts(name) for name in GAMES},
            "baselines": {
                f"{name} {agent}": pins.baseline_games(GAMES[name], agent)
                for name in list(GAMES)[2:]
                for agent in ("random", "heuristic")
            },
            "scores": {name: pins.scores(OWN, name) for name in ("ladder", "mix", "generalist")},
            "graph": graph_outputs(solitaire_agents.CardGraph.load(OWN, "graph.safetensors")),
            "states": {name: pins.state(game) for name, game in GAMES.items()},
            "sets": {
                f"{name} {part}": digest(np.array(solitaire_env.deal_numbers(name, part)))
                for name in IDS
                for part in ["test:winnable", "test:hard", "validation:easy", "validation:medium"]
                + ["challenge"] * (name in pins.IDS)
            },
            "names": pins.public_names(),
            "commands": pins.commands(),
        }
    )


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    record()
