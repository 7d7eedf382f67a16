import functools
import json
import os
import signal
import socket
from unittest import mock

import pytest
import ray

from solitaire_agents import evaluate, ray_cluster
from solitaire_env.runtime.threads import usable_cores
from support import cli


@pytest.fixture(scope="class")
def cluster():
    with ray_cluster("local"):
        yield ray.get_runtime_context().gcs_address


@pytest.mark.usefixtures("cluster")
class TestOnACluster:
    def test_it_is_on_loopback_with_no_dashboard(self, cluster):
        assert cluster.startswith("127.0.0.1:")
        assert "dashboard" not in ray._private.worker._global_node.all_processes

    @pytest.mark.parametrize(("agent", "beam"), [("random", None), ("pretrained", 4)])
    def test_the_games_are_the_same(self, game, agent, beam):
        play = functools.partial(evaluate, agent, game, deals="10001-10090", beam=beam, seed=5)
        assert play(ray="local") == play()

    def test_the_fair_search_plays_the_same(self):
        play = functools.partial(evaluate, "pretrained", "klondike", deals="10001-10006", guesses=2)
        assert play(ray="local") == play()

    def test_a_game_of_ones_own_travels_and_a_task_keeps_to_its_cores(self):
        play = functools.partial(evaluate, "generalist", {"columns": 10}, deals="1-9", sample=True)
        assert play(ray="local") == play()
        assert ray.get(ray.remote(lambda: usable_cores()).remote()) == 1

    def test_a_killed_worker_loses_no_deal_and_repeats_none(self, tmp_path):
        driver, killed = os.getpid(), tmp_path / "killed"

        def policy(observations, masks):
            if os.getpid() != driver and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return masks.argmax(axis=1)

        play = functools.partial(evaluate, policy, "needle", deals="1-1500", prune=True)
        assert play(ray="local") == play()
        assert killed.exists()

    def test_a_journal_goes_on_only_with_the_same_policy(self, tmp_path):
        broken = tmp_path / "broken"

        def first(observations, masks):
            if broken.exists() and len(masks) < 3:
                raise OSError("down")
            return masks.argmax(axis=1)

        def last(observations, masks):
            return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)

        play = functools.partial(evaluate, game="needle", deals="1-300", name="mine", prune=True)
        broken.touch()
        with pytest.raises(OSError, match="down"):
            play(first, journal=tmp_path / "journal")
        broken.unlink()
        with pytest.raises(ValueError, match=r"same.policy"):
            play(last, journal=tmp_path / "journal", ray="local")
        assert play(first, journal=tmp_path / "journal", ray="local") == play(first)

    def test_solving_by_address_from_another_process(self, cluster, tmp_path):
        solve = ("solve", "simple-simon", "--deals", "1-40", "--positions", 20_000, "--json")
        assert cli(*solve, tmp_path / "here").code == 0
        assert cli(*solve, tmp_path / "there", "--ray", cluster, fresh=True).code == 0
        assert (tmp_path / "there").read_text() == (tmp_path / "here").read_text()


def test_a_local_cluster_runs_a_policy_from_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("def first(observations, masks): return masks.argmax(1)")
    flags = ("--deals", "1-9", "--json", "out.json", "--ray", "local")
    assert cli("eval", "needle", "--agent", "mine:first", *flags, fresh=True).code == 0
    assert len(json.loads((tmp_path / "out.json").read_text())["games"]) == 9


def test_an_unreachable_address_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = cli("eval", "needle", "--agent", "random", "--ray", address)
    assert done.code == 2
    assert f"cannot reach a Ray cluster at {address}" in done.err


def test_a_machine_that_is_no_node_is_told_at_once(monkeypatch):
    monkeypatch.setattr("ray._private.services.find_gcs_addresses", mock.Mock(return_value=set()))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        done = cli(
            "eval",
            "needle",
            "--agent",
            "random",
            "--ray",
            f"127.0.0.1:{listening.getsockname()[1]}",
        )
    assert done.code == 2 and "ray://" in done.err
