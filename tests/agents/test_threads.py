import multiprocessing
import threading

import numpy as np
import pytest

from solitaire_agents.networks.card_graph.compiled.batch import Pass, aligned_copy, list_moves
from solitaire_agents.networks.card_graph.layout import Weights
from solitaire_agents.networks.loading import read_weights
from solitaire_env import SolitaireVectorEnv
from solitaire_env.games import GAMES
from solitaire_env.runtime.threads import run_in_parts, thread_pool


def values(threads):
    observations, info = SolitaireVectorEnv("needle", 99, observation="features").reset(seed=0)
    moves = list_moves(info["action_mask"])
    weights = aligned_copy(Weights(**read_weights(GAMES["needle"], "pretrained").own_names()))
    return Pass(GAMES["needle"], weights, observations, moves, threads).scores.values


@pytest.mark.parametrize("parts", [1, 2, 5])
def test_the_parts_of_each_batch_run_at_the_same_time(parts):
    meeting, met = threading.Barrier(parts, timeout=30), []
    for _ in range(20):
        run_in_parts(lambda part: (meeting.wait(), met.append(part)), parts)
        assert sorted(met) == list(range(parts))
        met.clear()


@pytest.mark.parametrize("failing", [0, 2])
def test_an_error_is_raised_once_every_part_has_ended(failing):
    meeting, ended = threading.Barrier(3, timeout=30), []

    def work(part):
        meeting.wait()
        if part == failing:
            raise OSError("this part")
        ended.append(part)

    with pytest.raises(OSError, match="this part"):
        run_in_parts(work, 3)
    assert len(ended) == 2


def test_threads_that_get_no_core_hold_nothing_up():
    pool, busy, done = thread_pool("parts", 1), threading.Event(), []
    for _ in range(pool._max_workers):
        pool.submit(busy.wait, 30)
    run_in_parts(lambda part: done.append(threading.current_thread()), 2)
    busy.set()
    assert done == [threading.current_thread()] * 2


def test_the_number_of_threads_changes_no_score():
    assert np.array_equal(values(1), values(3))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_while_the_threads_wait_has_threads_of_its_own():
    expected = values(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(values, (2,)).get(60), expected)
