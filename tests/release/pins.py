"""What a release does and leaves behind, through its public surface alone.

With 0.1.0 installed, `python tests/release/pins.py FOLDER` recorded tests/data/releases/1. The
tests beside this file hold every later version to it. Never record a release again.
"""

import hashlib
import inspect
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import typer

import solitaire_agents
import solitaire_env

IDS = {"simple-simon": "SimpleSimon-v0", "needle": "Needle-v0"}
CASES = [
    f"{env_id} {observation} {reward} {prune}"
    for env_id, observation, reward, prune in itertools.product(
        IDS.values(), ("cards", "grid", "features"), ("score", "win", "shaped"), ("plain", "pruned")
    )
]
TINY = """threads = 1
checkpoint_seconds = 0.05
[env]
num_envs = 16
observation = "{observation}"
[network]
kind = "{kind}"
rounds = 1
[ppo]
n_steps = 8
batch_size = 64
[validation]
times = 2
deals = 20
"""


def digest(*values):
    return hashlib.sha256(b"".join(map(_as_bytes, values))).hexdigest()[:16]


def _as_bytes(value):
    if isinstance(value, dict):
        return b"".join(key.encode() + _as_bytes(value[key]) for key in value)
    if isinstance(value, tuple | list) or getattr(value, "dtype", None) == np.dtype(object):
        return b"".join(map(_as_bytes, value))
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}".encode() + value.tobytes()
    return repr(value).encode()


def pick(masks, turn):
    """Allowed actions, chosen with no library's random numbers; now and then an illegal one."""
    return (masks * ((np.arange(masks.shape[-1]) + 7) * (turn + 3) % 101 + 1)).argmax(-1) * (
        turn % 29 != 28
    )


def trajectories(case, solutions, **options):
    """Hashes of aimless games and of a win in the single env, and of each autoreset mode."""
    env_id, observation, reward, prune = case.split()
    options |= {"observation": observation, "reward": reward, "prune": prune == "pruned"}
    env = gym.make(env_id, max_episode_steps=60, **options)
    space = env.observation_space
    seen = [space.low, space.high, int(env.action_space.n), env.reset(seed=1)]
    for turn in range(300):
        seen.append(env.step(pick(env.unwrapped.action_masks(), turn)))
        if seen[-1][2] or seen[-1][3]:
            seen += [env.unwrapped.board(), env.unwrapped.get_state()["seen"], env.reset()]
    env = env.unwrapped
    seen.append(env.reset(options={"deal": 10001}))
    seen += [env.step(env.move_to_action(move)) for move in solutions[env_id]]
    hashes = {"single": digest(*seen)}
    for mode in "NextStep", "SameStep", "Disabled":
        envs = gym.make_vec(env_id, 6, autoreset_mode=mode, max_episode_steps=50, **options)
        seen = [envs.reset(seed=2)]
        for turn in range(120):
            seen.append(envs.step(pick(envs.action_masks(), turn)))
            if mode == "Disabled" and (ended := seen[-1][2] | seen[-1][3]).any():
                seen.append(envs.reset(options={"reset_mask": ended}))
        hashes[mode] = digest(*seen)
    return hashes


def baseline_games(game, agent):
    return digest(solitaire_agents.evaluate(agent, game, deals="10001-10200", seed=3).games)


def parameters(function):
    return [
        [one.name, one.kind.name, "required" if one.default is one.empty else repr(one.default)]
        for one in inspect.signature(function).parameters.values()
    ]


def public_names():
    """Each name in `__all__`, and each method that our own classes define, with its parameters."""
    names = {}
    for package in solitaire_env, solitaire_agents:
        for name in package.__all__:
            found, path = getattr(package, name), f"{package.__name__}.{name}"
            names[path] = parameters(found) if callable(found) else []
            for owner in getattr(found, "__mro__", ()):
                for member, value in vars(owner).items():
                    ours = owner.__module__.startswith("solitaire_")
                    if ours and inspect.isfunction(value) and member[0] != "_":
                        names.setdefault(f"{path}.{member}", parameters(value))
    return {path: found for path, found in names.items() if ".model_" not in path}


def commands():
    from solitaire_agents.cli import app

    return {
        name: {
            flag if one.param_type_name == "option" else f"argument {index}": (
                "required" if one.required else repr(one.default)
            )
            for index, one in enumerate(command.params)
            for flag in (*one.opts, *one.secondary_opts)
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def scores(game, agent):
    """An agent's logits and values for some first moves."""
    policy = solitaire_agents.load_agent(game, agent)
    envs = gym.make_vec(
        "Solitaire-v0", 3, game=game, observation=policy.observation, prune=policy.prune
    )
    observations, info = envs.reset(options={"deal": [10001, 10002, 10003]})
    moves, found = policy.score(observations, info["action_mask"])
    return [*moves.actions.ravel().tolist(), *found.logits.ravel().tolist(), *found.values.tolist()]


def run(*words, stop_when=None):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([sys.executable, "-m", "solitaire_agents", *words]) as child:
        while stop_when and not stop_when():
            time.sleep(0.01)
        if stop_when:
            child.send_signal(signal.SIGINT)
    assert child.returncode == (130 if stop_when else 0)


def _store_files():
    from sb3_contrib import MaskablePPO

    Path("recipe.toml").write_text(TINY.format(kind="card-graph", observation="features"))
    Path("mlp.toml").write_text(TINY.format(kind="mlp", observation="grid"))
    run("train", "simple-simon", "--config", "mlp.toml", "--out", "finished", "--steps", "256")
    run(
        *("train", "needle", "--config", "recipe.toml", "--out", "interrupted", "--minutes", "9"),
        stop_when=Path("interrupted/checkpoint.safetensors").exists,
    )
    for game in IDS:
        flags = ("--deals", "10001-10006", "--json")
        run("eval", game, "--agent", "heuristic", *flags, f"result-{game}.json")
    solve = ("solve", "simple-simon", "--positions", "2000", "--deals")
    run(*solve, "10001-10006", "--json", "verdicts.json")
    journal = Path("stopped.json.partial")
    run(
        *(*solve, "10001-10400", "--json", "stopped.json"),
        stop_when=lambda: journal.exists() and journal.read_text().count("\n") > 3,
    )
    env = solitaire_agents.SolitaireVecEnv("needle", 1, observation="features", prune=True)
    model = MaskablePPO(
        solitaire_agents.CardGraphPolicy, env, n_steps=8, batch_size=8, policy_kwargs={"rounds": 1}
    )
    model.save("model.zip")
    return solitaire_agents.evaluate(model, "needle", deals=[10001]).games[0]["moves"]


def state(game):
    env = gym.make("Solitaire-v0", game=game, prune=True).unwrapped
    env.reset(options={"deal": 10003})
    for turn in range(5):
        env.step(pick(env.action_masks(), turn))
    return {"state": env.get_state(), "allowed": np.flatnonzero(env.action_masks()).tolist()}


def record():
    solutions = {IDS[game]: solitaire_agents.solve(game, deal=10001).moves for game in IDS}
    pins = {
        "model_moves": _store_files(),
        "solutions": solutions,
        "trajectories": {case: trajectories(case, solutions) for case in CASES},
        "baselines": {
            f"{game} {agent}": baseline_games(game, agent)
            for game in IDS
            for agent in ("random", "heuristic")
        },
        "scores": {
            "simple-simon finished": scores("simple-simon", "finished"),
            "needle interrupted": scores("needle", "interrupted"),
        },
        "states": {game: state(game) for game in IDS},
        "sets": {
            f"{game} {name}": digest(list(solitaire_env.deal_numbers(game, name)))
            for game in IDS
            for base in ("test", "validation")
            for name in (
                base,
                *(f"{base}:{part}" for part in ("winnable", "easy", "medium", "hard")),
            )
        },
        "names": public_names(),
        "commands": commands(),
    }
    write(pins)


def write(pins):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in pins.items())
    Path("pins.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    record()
