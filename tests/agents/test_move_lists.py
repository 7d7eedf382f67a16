"""Policies and models on the "moves" observation."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

from solitaire_agents import Evaluation, MoveListPolicy, SolitaireVecEnv, evaluate
from support import assert_refused, cli

DEALS = range(10001, 10021)
OPTIONS = {"observation": "moves", "prune": True, "reward": "shaped"}
GAINS = """class Gains:
    observation, prune, reward = "moves", True, "shaped"
    def logits_and_values(self, observations, masks):
        table = observations.reshape(*masks.shape, -1)
        return table[..., 1], table[:, 0, -1]
policy = Gains()
"""


def own_loop(game, choose, deals=DEALS, **options):
    env, games = gym.make("Solitaire-v0", game=game, **(OPTIONS | options)), []
    for deal in deals:
        (shown, info), ended, moves = env.reset(options={"deal": deal}), False, []
        while not ended and info["action_mask"].any():
            action = int(choose(shown, info["action_mask"]))
            moves.append(env.unwrapped.action_to_move(action))
            shown, _, terminated, truncated, info = env.step(action)
            ended = terminated or truncated
        games.append({"deal": deal, "won": info["is_success"], "moves": moves})
    return games


@pytest.mark.parametrize("game", ["needle", "klondike", "spider-1-suit"])
def test_evaluate_plays_what_a_plain_loop_does(game, scratch):
    def fourth(observations, masks):
        return np.full(len(masks), 3)

    result = evaluate(fourth, game, deals=DEALS[:4], observation="moves", prune=True)
    assert result.games == own_loop(game, lambda *_: 3, DEALS[:4])
    result.save("result.json")
    assert Evaluation.load("result.json").observation == "moves"
    arrays = result.arrays("moves")
    assert np.array_equal(arrays["actions"], 3 % arrays["masks"].sum(axis=1))


def test_a_row_outside_the_space_loses():
    result = evaluate(
        lambda _, masks: [32] * len(masks), "needle", deals="1-3", observation="moves"
    )
    assert result.losses == {"illegal_move": 3}


@pytest.mark.parametrize(
    ("algorithm", "policy", "settings"),
    [
        (PPO, "MlpPolicy", {"n_steps": 16}),
        (A2C, "MlpPolicy", {}),
        (DQN, "MlpPolicy", {"buffer_size": 200, "learning_starts": 20}),
        (MaskablePPO, "MlpPolicy", {"n_steps": 16}),
        (MaskablePPO, MoveListPolicy, {"n_steps": 16, "policy_kwargs": {"width": 16}}),
    ],
)
def test_a_saved_model_plays_as_its_predict_does(algorithm, policy, settings, scratch):
    envs = SolitaireVecEnv("needle-mini", 4, **OPTIONS)
    algorithm(policy, envs, seed=0, **settings).learn(64).save("model")
    model = algorithm.load("model")

    def predict(shown, mask):
        masking = {"action_masks": mask} if algorithm is MaskablePPO else {}
        return model.predict(shown, deterministic=True, **masking)[0]

    result = evaluate(model, "needle-mini", deals=DEALS)
    assert (result.observation, result.prune) == ("moves", True)
    assert result.games == own_loop("needle-mini", predict)
    if algorithm is not DQN:
        assert "illegal_move" not in evaluate(model, "needle-mini", deals=DEALS, sample=True).losses


def test_a_model_without_its_statistics_or_on_another_observation_is_refused(scratch):
    envs = VecNormalize(SolitaireVecEnv("needle-mini", 4, **OPTIONS))
    model = PPO("MlpPolicy", envs, n_steps=16, seed=0).learn(64)
    assert evaluate(model, "needle-mini", deals=DEALS).observation == "moves"
    model.save("model")
    with pytest.raises(ValueError, match=r"VecNormalize.* PPO\.load"):
        evaluate(PPO.load("model"), "needle-mini", deals=DEALS)
    with pytest.raises(ValueError, match="reads the 'moves' observation"):
        evaluate(model, "needle-mini", observation="cards")


def test_a_model_that_knows_no_masks_loses_by_its_illegal_moves():
    model = PPO("MlpPolicy", gym.make("NeedleMini-v0"), seed=0)
    assert evaluate(model, "needle-mini", deals=DEALS).losses["illegal_move"] > 15


@pytest.mark.slow
def test_the_row_policy_learns():
    envs = SolitaireVecEnv("needle", 32, **OPTIONS)
    model = MaskablePPO(MoveListPolicy, envs, 3e-3, 32, 256, 3, gae_lambda=0.85, seed=0)
    before = evaluate(model, "needle", deals="10001-10200").win_rate
    assert evaluate(model.learn(30_000), "needle", deals="10001-10200").win_rate > before + 0.1


def test_the_commands_take_it(scratch):
    (scratch / "gains.py").write_text(GAINS)
    agent = ("--agent", "gains:policy")
    assert cli("eval", "needle", *agent, "--deals", "10001-10003", "--json", "out.json").code == 0
    assert cli("eval", "klondike", *agent, "--deals", "10001", "--guesses", 2).code == 0
    watched = cli("watch", "needle", *agent, "--deal", 10001, "--delay", 0)
    assert f"Move 1: {Evaluation.load('out.json').games[0]['moves'][0]}    (" in watched.out
    assert cli("review", "out.json", *agent, "--positions", 500, "--html", "page.html").code == 0
    refused = cli("eval", "needle", "--agent", "pretrained", "--observation", "moves")
    assert_refused(refused, "this agent reads the cards")
