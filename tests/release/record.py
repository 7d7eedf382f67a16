"""Record the installed release: `python tests/release/record.py tests/data/releases/N`.

This is what recorded the latest one. At a new release, change it to store what that one adds.
Never record a release again.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
from sb3_contrib import MaskablePPO

import probes
from solitaire_agents import CardGraph, CardGraphPolicy, SolitaireVecEnv, evaluate, solve, train

IDS = {
    "spider": "Spider-v0",
    "spider-2-suits": "Spider2Suits-v0",
    "spider-1-suit": "Spider1Suit-v0",
    "spiderette": "Spiderette-v0",
    "scorpion": "Scorpion-v0",
    "mrs-mop": "MrsMop-v0",
}
OPTIONS = [
    {"observation": "cards", "reward": "score", "prune": False},
    {"observation": "grid", "reward": "win", "prune": True},
    {"observation": "features", "reward": "shaped", "prune": True},
]
TINY = {
    "threads": 1,
    "env.num_envs": 16,
    "network.rounds": 1,
    "ppo.n_steps": 8,
    "ppo.batch_size": 64,
    "ppo.optimizer": "adam",
    "validation": {"times": 1, "deals": 4},
}
RUNS = [
    {"game": "spider", "folder": "spider", "settings": {"env.setbacks": 0.25}},
    {"game": "scorpion", "folder": "scorpion", "settings": {"workers": 2}},
]
OWN_POLICIES = """import os
import time


def last_move(observations, masks):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def last_listed(prompts):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return [prompt.split()[-1] for prompt in prompts]
"""
FACTS = """name = "Heuristic"
method = "Rules of thumb."
search = "greedy"
training = "none"
link = "https://example.org/heuristic"
deals = "1-1000"
cpu_seconds = 0.001
"""
RESULTS = {
    "result.json": "eval spider --agent spider --deals 10001-10002",
    "auto.json": "eval scorpion --agent stored_policies:last_move --deals 10001-10004",
    "boards.json": "eval spider --agent heuristic --boards board.txt",
    "text.json": "eval scorpion --agent stored_policies:last_listed --observation text "
    "--retries 1 --prune --deals 10001-10002",
    "result.json.xz": "eval spider-1-suit --agent pretrained --guesses 2 --deals 10001-10003",
    "entry.json.xz": "eval scorpion --agent heuristic --deals 1-1000",
}
REPORTS = {
    "review.json": "review auto.json --positions 5000 --json",
    "verdicts.json": "solve spiderette --positions 5000 --deals 10001-10004 --json",
}
JOURNALS = {
    "own.json": "eval needle-mini --agent stored_policies:last_move --deals 10001-10040 --json",
    "asked.json": "eval needle-mini --agent stored_policies:last_listed --observation text "
    "--prune --deals 10001-10010 --json",
    "sampled.json": "eval spider --agent spider --sample --deals 10001-10008 --json",
    "solved.json": "solve spiderette --positions 5000 --threads 1 --deals 10001-10060 --json",
    "found.jsonl": "puzzles needle-mini --count 20 --threads 1 --out",
}


def run(command, *more, until=None):
    """Run a command to its end, or interrupt it as soon as `until()`."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    words = [sys.executable, "-m", "solitaire_agents", *command.split(), *more]
    with subprocess.Popen(words, env=os.environ | {"PAUSE": "0.05" if until else "0"}) as child:
        while until and not until():
            time.sleep(0.001)
        if until:
            child.send_signal(signal.SIGINT)
    assert child.returncode == (130 if until else 0)


def some_way_in(game):
    env = gym.make("Solitaire-v0", game=game, prune=True).unwrapped
    env.reset(options={"deal": 10003})
    for turn in range(5):
        env.step(probes.pick(env.action_masks(), turn))
    return env.get_state()


def store_files():
    for stored in RUNS:
        folder = Path(stored["folder"])
        train(stored["game"], folder, settings=TINY | stored["settings"], steps=128)
        for path in (*folder.glob("tensorboard/*"), folder / "curve.png", folder / ".lock"):
            path.unlink(missing_ok=True)
    CardGraph.load("spider", "spider").save("graph.safetensors")
    env = SolitaireVecEnv("spiderette", 1, observation="features", prune=True)
    options = {"n_steps": 8, "batch_size": 8, "policy_kwargs": {"rounds": 1}}
    MaskablePPO(CardGraphPolicy, env, **options).save("model.zip")

    Path("stored_policies.py").write_text(OWN_POLICIES)
    Path("board.txt").write_text(some_way_in("spider")["board"])
    Path("entry.toml").write_text(FACTS)
    for name, command in RESULTS.items():
        run(command, "--json", name)
    for name, command in REPORTS.items():
        run(command, name)
    run("puzzles needle-mini --count 3 --out puzzles.jsonl")
    for name, command in JOURNALS.items():
        journal = Path(f"{name}.partial")
        run(command, name, until=lambda: journal.exists() and journal.read_text().count("\n") > 8)  # noqa: B023


def calls():
    for game, env_id in IDS.items():
        moves = solve(game, deal=probes.FIRST_DEAL, positions=100_000).moves
        moves = moves or evaluate("pretrained", game, deals=[probes.FIRST_DEAL]).games[0]["moves"]
        for options in OPTIONS:
            yield "trajectories", [env_id, options, moves]
        yield "texts", [game, moves]
        yield "simulation", [game]
        yield "starts", [game]
        yield "saved_state", [game, some_way_in(game)]
    yield "board", ["spider", Path("board.txt").read_text()]
    for stored in RUNS:
        yield "scores", [stored["game"], stored["folder"]]
        yield "greedy_games", [stored["game"], stored["folder"]]
    yield "graph_outputs", ["spider", "graph.safetensors", False]
    yield "model_moves", ["spiderette", "model.zip"]
    for name in RESULTS:
        yield "result_games", [name]
    yield "puzzles", ["needle-mini", "puzzles.jsonl"]
    for game in "simple-simon", "needle", "simple-simon-mini", "needle-mini", "freecell":
        yield "puzzles", [game, "test"]


def write_pins(path, pins):
    """With a line for each call, and for each other key."""
    listed = ",\n".join(map(json.dumps, pins.pop("calls")))
    lines = [f"{json.dumps(key)}: {json.dumps(value)}," for key, value in pins.items()]
    path.write_text("\n".join(["{", *lines, '"calls": [', listed, "]}", ""]))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    store_files()
    pins = {
        "runs": [{"game": stored["game"], "folder": stored["folder"]} for stored in RUNS],
        "settings": TINY,
        "results": [name for name in RESULTS if not name.endswith(".xz")],
        "reports": REPORTS,
        "journals": JOURNALS,
        "names": probes.public_names(),
        "commands": probes.commands(),
        "calls": [[name, given, getattr(probes, name)(*given)] for name, given in calls()],
    }
    write_pins(Path("pins.json"), pins)
