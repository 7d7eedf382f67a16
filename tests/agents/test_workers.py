"""Training in several real processes."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from solitaire_agents import train
from solitaire_agents.networks.loading import read_any_weights
from solitaire_agents.training import launch
from solitaire_agents.training.recipes.recipe import Recipe
from support import COMMAND, cli, weights_in

TINY = """checkpoint_seconds = 0.05
env = { num_envs = 16, observation = "cards", deals = 40 }
ppo = { n_steps = 8, batch_size = 32 }
validation = { times = 1, deals = 5 }
"""
# Each worker notes the positions that it is shown, and fails once a file tells it to.
OWN = """import os, pathlib, sys, torch
class Net(torch.nn.Module):
    def __init__(self, observations, actions):
        super().__init__()
        self.layer = torch.nn.Linear(observations.shape[0], int(actions.n) + 1)
        self.unused = torch.nn.Linear(2, 2)
    def forward(self, observations, masks):
        if os.path.exists("fail") and "follower" in sys.argv[0]:
            raise KeyError("the cause")
        if len(masks) == 8 and not (path := pathlib.Path(f"first-{os.getpid()}")).exists():
            path.write_text("\\n".join(map(str, observations.tolist())))
        out = self.layer(observations / 50)
        return out[:, 1:], out[:, 0]
"""
TRAIN = ("train", "needle-mini", "--config", "tiny.toml", "--network", "own:Net")


@pytest.fixture(autouse=True)
def files(scratch):
    Path("tiny.toml").write_text(TINY)
    Path("own.py").write_text(OWN)


@pytest.fixture
def running():
    """The leader of two workers that have saved a checkpoint, and the other."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    flags = ("--out", "run", "--minutes", "9", "--workers", "2")
    with psutil.Popen([*COMMAND, *TRAIN, *flags], stderr=subprocess.PIPE, text=True) as leader:
        while not Path("run/latest.safetensors").exists() and leader.poll() is None:
            time.sleep(0.02)
        [follower] = leader.children()
        yield leader, follower
        leader.communicate()  # whose pipe stays open for as long as any worker lives
        with contextlib.suppress(psutil.NoSuchProcess):  # it closed the pipe as it began to exit
            while follower.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.02)
    steps = read_any_weights(Path("run/checkpoint.safetensors")).header.steps
    assert cli(*TRAIN, "--out", "run", "--resume", "--workers", 1, "--steps", steps + 128).code == 0
    assert read_any_weights(Path("run/latest.safetensors")).header.steps == steps + 128


def test_workers_listen_on_loopback_play_their_own_deals_and_stop_at_ctrl_c(running):
    listening = [one for worker in running for one in worker.net_connections() if not one.raddr]
    assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
    first, second = (set(path.read_text().splitlines()) for path in Path().glob("first-*"))
    assert not first & second
    running[0].send_signal(signal.SIGINT)
    assert running[0].wait() == 130


def test_a_signal_to_any_worker_stops_them_all(running):
    running[1].terminate()
    assert running[0].wait() == 143


@pytest.mark.parametrize("cause", ["was killed by SIGKILL", "failed: KeyError: 'the cause'"])
def test_the_death_of_a_worker_is_named(running, cause):
    running[1].kill() if "kill" in cause else Path("fail").touch()
    assert f"Error: worker 1 {cause}" in running[0].stderr.read() and running[0].wait() == 2


def test_no_worker_outlives_the_leader(running):
    running[0].kill()
    assert "Traceback" not in running[0].stderr.read()


def test_torchrun_as_two_nodes_gives_the_weights_of_two_workers():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    start = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    start += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    own = ["-m", "solitaire_agents", *TRAIN, "--steps", "512", "--set", "threads=1"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    nodes = [
        subprocess.Popen([*start, f"--node-rank={n}", *own, "--out", f"node-{n}"], env=environment)
        for n in range(2)
    ]
    assert [node.wait() for node in nodes] == [0, 0] and not Path("node-1").exists()
    for workers in 1, 2:
        assert cli(*own[2:], "--workers", workers, "--out", f"own-{workers}").code == 0
    nodes, one, two = (
        weights_in(f"{out}/latest.safetensors") for out in ("node-0", "own-1", "own-2")
    )
    assert np.array_equal(nodes, two) and not np.array_equal(one, two)


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("needle-mini", {"teacher.simulations": 2, "network.rounds": 2, "steps": 16_000}),
        ("mix", {"mix.games": ["needle", "random"], "env.num_envs": 16, "ppo.batch_size": 32}),
    ],
)
def test_the_teacher_and_the_mix_share_a_run(game, settings):
    brief = {"steps": 256, "validation": {"times": 1, "deals": 3 if game == "mix" else 101}}
    run = train(game, "run", settings=brief | settings, workers=2)
    header = read_any_weights(run.best).header
    assert header.hardware.endswith("2 workers") and header.steps % run.recipe.rollout_size == 0
    assert game == "mix" or run.curve[-1].validation_win_rate > 0.7


def test_by_default_only_a_long_run_of_our_own_code_gets_workers(monkeypatch):
    def workers(has_callback=False, **settings):
        return launch._workers(Recipe(minutes=3).changed(settings), False, has_callback)

    monkeypatch.setattr(launch, "usable_cores", lambda: 64)
    assert workers() == 4 and workers(**{"env.num_envs": 128}) == 2
    assert workers(True) == workers(steps=9999) == workers(threads=1) == 1
    assert workers(**{"network.kind": "custom"}) == workers(**{"env.reward": "custom"}) == 1
    with pytest.raises(ValueError, match="must import your network and reward"):
        train("needle", "run", workers=2, reward=lambda before, after: 0)
    with pytest.raises(ValueError, match="200 workers cannot share"):
        train("needle", "run", workers=200)
