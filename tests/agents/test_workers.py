"""Training in several real processes."""

import contextlib
import importlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from stable_baselines3.common.callbacks import ConvertCallback
from torch import distributed

from solitaire_agents import CardGraph, train
from solitaire_agents.networks.loading import read_any_weights
from solitaire_agents.training import launch
from solitaire_agents.training.planning import Request
from solitaire_agents.training.recipes.recipe import Recipe
from solitaire_agents.training.runs.run import Run
from solitaire_agents.training.workers import torchrun, watchdog
from solitaire_agents.training.workers.processes import local_team
from solitaire_agents.training.workers.team import GlooTeam
from solitaire_agents.training.workers.users_code import UsersCode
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
        if os.path.exists("fail") and sys.argv[0].endswith("worker.py"):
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


@pytest.mark.slow
def test_a_signal_to_any_worker_stops_them_all(running):
    running[1].terminate()
    assert running[0].wait() == 143


@pytest.mark.parametrize("cause", ["was killed by SIGKILL", "failed: KeyError: 'the cause'"])
@pytest.mark.slow
def test_the_death_of_a_worker_is_named(running, cause):
    running[1].kill() if "kill" in cause else Path("fail").touch()
    assert f"Error: worker 1 {cause}" in running[0].stderr.read() and running[0].wait() == 2


@pytest.mark.slow
def test_no_worker_outlives_the_leader(running):
    running[0].kill()
    assert "Traceback" not in running[0].stderr.read()


def on_two_nodes(job):
    """The exit status of torchrun on each node, given the arguments `job(node)`."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    start = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    start += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    nodes = [subprocess.Popen([*start, f"--node-rank={n}", *job(n)]) for n in range(2)]
    return [node.wait() for node in nodes]


@pytest.mark.slow
def test_torchrun_as_two_nodes_gives_the_weights_of_two_workers():
    own = ["-m", "solitaire_agents", *TRAIN, "--steps", "512", "--set", "threads=1"]
    assert on_two_nodes(lambda node: [*own, "--out", f"node-{node}"]) == [0, 0]
    assert not Path("node-1").exists()
    for workers in 1, 2:
        assert cli(*own[2:], "--workers", workers, "--out", f"own-{workers}").code == 0
    nodes, one, two = (
        weights_in(f"{out}/latest.safetensors") for out in ("node-0", "own-1", "own-2")
    )
    assert np.array_equal(nodes, two) and not np.array_equal(one, two)


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("needle-mini", {"teacher.simulations": 2, "network.rounds": 2, "steps": 40_000}),
        ("mix", {"mix.games": ["needle", "random"], "env.num_envs": 16, "ppo.batch_size": 32}),
    ],
)
@pytest.mark.slow
def test_the_teacher_and_the_mix_share_a_run(game, settings):
    brief = {"steps": 256, "validation": {"times": 1, "deals": 3 if game == "mix" else 101}}
    run = train(game, "run", settings=brief | settings, workers=2)
    header = read_any_weights(run.best).header
    assert header.hardware.endswith("2 workers") and header.steps % run.recipe.rollout_size == 0
    assert game == "mix" or run.curve[-1].validation_win_rate > 0.7


def test_by_default_only_a_long_run_of_our_own_code_gets_workers(monkeypatch):
    def workers(network=None, reward=None, callbacks=(), **settings):
        request = Request(None, Run(Path("run"), network), None, {}, False, reward, callbacks)
        return launch._team_size(request, Recipe(minutes=3).changed(settings))

    monkeypatch.setattr(launch, "usable_cores", lambda: 64)
    assert workers() == 4 and workers(**{"env.num_envs": 128}) == 2
    assert workers(callbacks=[print]) == workers(steps=9999) == workers(threads=1) == 1
    assert workers(network=print) == workers(reward=print) == 1
    for place, name, value in (sys, "platform", "darwin"), (CardGraph, "pool", print):
        with monkeypatch.context() as patch:
            patch.setattr(place, name, value)
            assert workers() == 1
    with pytest.raises(ValueError, match="must import your network and reward"):
        train("needle", "run", workers=2, reward=lambda before, after: 0)
    with pytest.raises(ValueError, match="200 workers cannot share"):
        train("needle", "run", workers=200)


def on_step(act):
    """Options for two workers, whose leader is this process and calls `act(steps)` at each step."""
    callback = ConvertCallback(lambda local, _: act(local["self"].num_timesteps) or True)
    return {
        "config": "tiny.toml",
        "settings": {"network.kind": "mlp"},
        "callback": callback,
        "workers": 2,
    }


def other_worker():
    [worker] = (one for one in psutil.Process().children() if "-P" in one.cmdline())
    return worker


@pytest.mark.parametrize("signals", [0, 2])
@pytest.mark.slow
def test_a_stopped_worker_is_an_error_and_a_second_signal_ends_the_wait(signals, monkeypatch):
    def act(steps):
        if steps == 16:  # a worker that is only busy is waited for
            monkeypatch.setattr(watchdog, "PATIENCE_SECONDS", 600 if signals else 2)
        if steps == 272:
            stopped.append(other_worker())
            stopped[0].suspend()
            for delay in range(signals):
                threading.Timer(0.3 + 0.3 * delay, os.kill, (os.getpid(), signal.SIGTERM)).start()

    stopped = []
    expected = (
        pytest.raises(SystemExit) if signals else pytest.raises(RuntimeError, match="stopped")
    )
    with expected:
        train("needle-mini", "run", minutes=9, **on_step(act))
    assert read_any_weights(Path("run/latest.safetensors")).header.steps == 256
    assert not stopped[0].is_running()


@pytest.mark.slow
def test_a_busy_worker_is_waited_for_and_an_exchange_that_never_ends_is_not(scratch, monkeypatch):
    def work(rank):
        team = local_team(str(scratch), rank, 2)
        with team.at_work(), pytest.raises(RuntimeError, match=r"gloo cannot connect|has gone"):
            team.connect()
            time.sleep(2 * rank)
            sums.append(team.all_reduce([rank + 1]))
            team._watchdog.wait_for(threading.Event().wait)

    monkeypatch.setattr(watchdog, "PATIENCE_SECONDS", 1)
    sums = []
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(2)))
    assert sums == [[3], [3]]


REWARDS = """import types
import helpers
SCALE, TABLE, options = 1.0, {"win": [1]}, types.SimpleNamespace(cost=0)
def _paid(after): return 0 * after[:, 0] * SCALE + TABLE["win"][0] - options.cost + helpers.BONUS
def reward(before, after): return _paid(after)
"""


@pytest.fixture
def rewards(scratch, monkeypatch):
    """A module that is not in the current folder, where another has its name."""
    (scratch / "library").mkdir()
    (scratch / "library/rewards.py").write_text(REWARDS)
    (scratch / "library/helpers.py").write_text("BONUS = 0")
    (scratch / "rewards.py").write_text("def reward(before, after): raise KeyError")
    monkeypatch.setattr(sys, "path", [str(scratch / "library"), Path("odd"), *sys.path])
    yield importlib.import_module("rewards")
    del sys.modules["rewards"], sys.modules["helpers"]


@pytest.mark.slow
def test_workers_get_the_leaders_reward_whatever_the_current_folder_holds(rewards, monkeypatch):
    Path("profile.py").write_text("raise KeyError")
    monkeypatch.setattr(sys, "path", [one for one in sys.path if one != ""])
    options = on_step(lambda _: None) | {"reward": rewards.reward, "steps": 128}
    assert train("needle-mini", "run", **options).curve[-1].steps == 128
    rewards.SCALE = 2.0
    with pytest.raises(RuntimeError, match=r"rewards\.SCALE is not what it is in your script"):
        train("needle-mini", "other", **options)
    assert not Path("other").exists()


@pytest.mark.parametrize(
    "change", ["TABLE['win'][0] = 2", "options.cost = 1", "helpers.BONUS = 1", "_paid = abs"]
)
def test_every_variable_that_a_reward_names_must_be_the_same(rewards, change):
    packed = UsersCode(reward=rewards.reward).packed()
    assert UsersCode.unpacked(packed).reward is rewards.reward
    exec(change, vars(rewards))
    with pytest.raises(ValueError, match="is not what it is in your script"):
        UsersCode.unpacked(packed)


@pytest.mark.slow
def test_the_command_trains_and_draws_beside_a_profile_py_and_under_a_notebooks_backend(
    monkeypatch,
):
    Path("profile.py").write_text("raise KeyError")
    monkeypatch.setenv("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    done = cli(*TRAIN, "--steps", 128, "--out", "run", fresh=True)
    assert done.code == 0 and Path("run/curve.png").exists(), done.err


def test_under_torchrun_one_worker_trains_alone(monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "a", "WORLD_SIZE": "2", "RANK": "0"}.items():
        monkeypatch.setenv(name, value)
    assert cli(*TRAIN, "--steps", 128, "--workers", 1).code == 0


def test_workers_meet_again_in_a_store_that_outlives_them_and_share_a_large_recipe(monkeypatch):
    def work(rank, text):
        shared = distributed.TCPStore("127.0.0.1", server.port)
        store = torchrun._greet_leader(shared, 1) if rank else torchrun._welcome_others(shared, 2)
        team = GlooTeam(rank, 2, 2, store)
        with team.at_work():
            heard = team.broadcast_text("recipe", "" if rank else text)
            team.connect()
            team.all_reduce([0.0])  # or one could leave while the other still connects
            return heard == text

    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    server = distributed.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    for text in "é" * 5_000_000, "another attempt":
        with ThreadPoolExecutor(2) as pool:
            assert all(pool.map(work, range(2), [text] * 2))


def test_a_machine_that_knows_itself_by_loopback_listens_where_the_others_reach_it(monkeypatch):
    store, asked = distributed.HashStore(), []
    store.set("master 0", "127.0.1.1"), store.set("master 1", "192.0.2.7")
    monkeypatch.setenv("MASTER_PORT", "29500")
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: asked.append(address))
    monkeypatch.setattr(socket.socket, "getsockname", lambda _: ("192.0.2.7", 1))
    assert torchrun._own_address(store, 2) == "192.0.2.7" and asked == [("192.0.2.7", 29500)]


FAILS_ONCE = """import os, pathlib, runpy, threading, time
def fail_once():
    while not pathlib.Path("run/checkpoint.safetensors").exists(): time.sleep(0.01)
    pathlib.Path("failed").touch()
    os._exit(1)
if os.environ["RANK"] == "1" and not os.path.exists("failed"):
    threading.Thread(target=fail_once, daemon=True).start()
os.environ["TORCHELASTIC_RESTART_COUNT"] = os.environ["RANK"]  # the agents count apart
runpy.run_module("solitaire_agents", run_name="__main__")
"""


@pytest.mark.slow
def test_torchrun_trains_on_after_a_node_has_failed():
    Path("job.py").write_text(FAILS_ONCE)
    job = ["--max-restarts=3", "job.py", *TRAIN, "--steps", "16384", "--out", "run", "--resume"]
    assert on_two_nodes(lambda _: job) == [0, 0] and Path("failed").exists()
    assert Run(Path("run")).curve[-1].steps == 16384
