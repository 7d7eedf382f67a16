"""What holds for every id."""

import copy
import json
import pickle
import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import reference
from support import OBSERVATIONS, random_actions

IDS = [
    "SimpleSimon-v0",
    "Needle-v0",
    "Haystack-v0",
    "FreeCell-v0",
    "BakersGame-v0",
    "SeahavenTowers-v0",
    "BeleagueredCastle-v0",
    "StreetsAndAlleys-v0",
    "Klondike-v0",
    "KlondikeDraw1-v0",
    "Yukon-v0",
    "SimpleSimonMini-v0",
    "NeedleMini-v0",
    "Spider-v0",
    "Spider2Suits-v0",
    "Spider1Suit-v0",
    "Spiderette-v0",
    "Scorpion-v0",
    "MrsMop-v0",
    "Solitaire-v0",
]
OWN = {"columns": 13, "move": "run", "reserve": "cells", "reserve_limit": 20, "foundation": "suit"}


@pytest.fixture(params=IDS)
def spec(request):
    return {"id": request.param} | ({"game": OWN} if request.param == "Solitaire-v0" else {})


def test_these_are_all_the_ids_and_each_is_its_own_game():
    assert [
        name for name, one in gym.registry.items() if "solitaire_env" in str(one.entry_point)
    ] == [
        *IDS[:-1],
        *(one.replace("-v0", "Moves-v0") for one in IDS[:-1]),
        IDS[-1],
        "SolitaireText-v0",
    ]
    assert [gym.make(name).unwrapped.game for name in IDS[:-1]] == [
        *reference.SHIPPED,
        *reference.WIDER,
        *reference.SPIDERS,
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observation", OBSERVATIONS)
@pytest.mark.parametrize("prune", [False, True])
def test_gymnasium_checker_is_silent(spec, observation, prune):
    check_env(
        gym.make(**spec, observation=observation, prune=prune).unwrapped, skip_render_check=True
    )


@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_the_vector_env_equals_single_ones(spec, observation):
    options = spec | {
        "observation": observation,
        "prune": True,
        "reward": "shaped",
        "max_episode_steps": 25,
    }
    ours, theirs = (
        gym.make_vec(**options, num_envs=3, vectorization_mode=mode) for mode in (None, "sync")
    )
    rng = np.random.default_rng(0)
    assert np.array_equal(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    for _ in range(60):
        actions = random_actions(ours.action_masks(), rng)
        step = ours.step(actions)
        assert data_equivalence(step[:4], theirs.step(actions)[:4], exact=True)
        assert step[0] in ours.observation_space


def test_copies_states_and_specs_go_on_alike(spec):
    env = gym.make(**spec, observation="features", prune=True)
    env.reset(seed=1)
    env.step(env.unwrapped.action_masks().argmax())
    remade = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json())).unwrapped
    remade.set_state(json.loads(json.dumps(env.unwrapped.get_state())))
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), remade]
    action = env.unwrapped.action_masks().argmax()
    step = env.step(action)
    assert all(data_equivalence(twin.step(action), step, exact=True) for twin in twins)


def test_it_renders(spec):
    text, picture = (gym.make(**spec, render_mode=mode) for mode in ("ansi", "rgb_array"))
    for env in text, picture:
        env.reset(seed=0)
    assert text.render() == re.sub("<..>", "<??>", picture.unwrapped.board())
    assert picture.render().shape[2] == 3 and len(np.unique(picture.render())) > 50
