"""Our policy and our VecEnv in a user's own Stable-Baselines3 code."""

import re
import runpy
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize
from torch.fx.experimental import _config as fx_config

from reference import ENV_IDS
from samples import some_positions
from solitaire_agents import CardGraphPolicy, SolitaireVecEnv, evaluate
from solitaire_agents.training.ppo.optimizer import Soap
from support import DATA, OBSERVATIONS, ROOT, assert_refused, cli, random_actions


def new_model(game, **settings):
    env = SolitaireVecEnv(game, 8, observation="features", reward="shaped", prune=True)
    return MaskablePPO(
        CardGraphPolicy, env, n_steps=8, batch_size=32, n_epochs=2, seed=0, **settings
    )


def test_the_policys_methods_agree(game):
    policy = new_model(game).policy
    policy.graph.choice_out.data *= 100
    observations, masks = some_positions(game)
    live = masks.any(axis=1)
    observations, masks = observations[live], masks[live]
    actions, values, log_probs = policy(observations, action_masks=masks)
    distribution = policy.get_distribution(observations, masks)
    assert masks[np.arange(len(masks)), actions].all()
    evaluated = policy.evaluate_actions(observations, actions, torch.tensor(masks).float())
    torch.testing.assert_close(evaluated, (values, log_probs, distribution.entropy()))
    torch.testing.assert_close(distribution.log_prob(actions), log_probs)
    torch.testing.assert_close(policy.predict_values(observations), values)
    assert policy(observations, True, masks)[0].tolist() == distribution.mode().tolist()

    drawn = policy(observations[:1].expand(4000, -1), action_masks=masks[:1].repeat(4000, 0))[0]
    shares = torch.bincount(drawn, minlength=masks.shape[1]) / 4000
    torch.testing.assert_close(shares, distribution.distribution.probs[0], atol=0.03, rtol=0)


@fx_config.patch(meta_nonzero_assume_all_nonzero=True)
def test_the_policy_keeps_its_tensors_on_its_device(game):
    """The meta device takes the path of a GPU, and refuses to mix with the CPU as a GPU does."""
    policy = new_model(game).policy.to("meta")
    observations, masks = some_positions(game)
    actions = policy(observations.to("meta"), action_masks=masks)[0]
    outputs = policy.evaluate_actions(observations.to("meta"), actions, torch.from_numpy(masks))
    sum(output.sum() for output in outputs).backward()
    assert all(parameter.grad.is_meta for parameter in policy.parameters())


@pytest.mark.filterwarnings("error")
def test_a_users_model_trains_saves_and_is_evaluated(game, tmp_path):
    model = new_model(game, policy_kwargs={"rounds": 1})
    before = [parameter.clone() for parameter in model.policy.parameters()]
    model.learn(128)
    assert not any(map(torch.equal, before, model.policy.parameters()))
    result = evaluate(model, game, deals="10001-10005")
    assert (result.observation, result.prune) == ("features", True)
    model.save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model")
    assert evaluate(loaded, game, deals="10001-10005") == result
    assert evaluate(loaded, game, deals=[10001], beam=2).beam == 2
    assert loaded.predict(model.get_env().reset()[0])[0].shape == ()


def test_the_policy_names_the_observation_it_needs():
    with pytest.raises(ValueError, match="observation='features'"):
        MaskablePPO(CardGraphPolicy, SolitaireVecEnv("needle", 2))


def test_soap_beats_adam_on_correlated_inputs():
    def final_loss(optimizer_class):
        torch.manual_seed(0)
        inputs = torch.randn(256, 16) @ torch.randn(16, 16).cumsum(1)
        weights, targets = torch.zeros(2, 8, 4, requires_grad=True), inputs @ torch.randn(16, 4)
        optimizer = optimizer_class([weights], lr=0.05)
        for _ in range(150):
            optimizer.zero_grad()
            loss = (inputs @ weights.flatten(0, 1) - targets).square().mean()
            loss.backward()
            optimizer.step()
        return loss.item()

    assert final_loss(Soap) < final_loss(torch.optim.Adam) / 5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_the_sb3_checker_is_silent(game, observation):
    check_env(gym.make(ENV_IDS[game], observation=observation))


def test_our_vec_env_equals_the_stock_one(game):
    options, rng = {"prune": True, "max_episode_steps": 30}, np.random.default_rng(0)
    ours, stock = (
        SolitaireVecEnv(game, 4, **options),
        make_vec_env(ENV_IDS[game], 4, env_kwargs=options),
    )
    for env in ours, stock:
        env.seed(3)
        env.set_options([{}, {"deal": 1}, {}, {}])
    assert np.array_equal(ours.reset(), stock.reset())
    ends = set()
    for _ in range(100):
        masks = np.stack(ours.env_method("action_masks"))
        assert np.array_equal(masks, stock.env_method("action_masks"))
        actions = random_actions(masks, rng)
        (*arrays, infos), (*stock_arrays, stock_infos) = ours.step(actions), stock.step(actions)
        for info in (*infos, *stock_infos):
            ends.add(info.get("episode", {}).pop("t", None) and info["TimeLimit.truncated"])
        np.testing.assert_equal([arrays, infos], [stock_arrays, list(stock_infos)])
    assert ends == {None, True, False}
    assert ours.has_attr("action_masks") and not ours.has_attr("nothing")


def test_the_vec_env_describes_one_env():
    env = SolitaireVecEnv("needle", 2, render_mode="rgb_array")
    assert env.get_attr("action_space") == [gym.spaces.Discrete(572)] * 2
    assert env.metadata["render_fps"] == env.get_attr("metadata")[0]["render_fps"] == 4


def test_the_policy_learns_its_game_from_the_env_and_not_from_shapes():
    assert new_model("haystack").policy.graph.game.name == "haystack"  # Needle's shapes


def test_a_model_that_does_not_know_its_options_is_kept_from_going_in_circles():
    model = MaskablePPO.load(DATA / "releases/1/model.zip")
    assert evaluate(model, "needle", deals=[1]).avoid_repeats
    done = cli("eval", "needle", "--agent", DATA / "releases/1/model.zip")
    assert_refused(done, "Load it in Python.*module:name")


def halved(env):
    return gym.wrappers.TransformObservation(env, lambda shown: shown // 2, env.observation_space)


def briefly_trained(env):
    return MaskablePPO("MlpPolicy", env, n_steps=4, batch_size=4, n_epochs=1).learn(4)


@pytest.mark.parametrize(
    "wrapper",
    [
        halved,
        gym.wrappers.NormalizeObservation,
        lambda env: gym.wrappers.TransformAction(env, lambda action: 571 - action, None),
    ],
)
def test_a_model_is_refused_without_its_wrappers(wrapper, tmp_path):
    env = make_vec_env("Needle-v0", wrapper_class=wrapper)
    models = [MaskablePPO("MlpPolicy", env), briefly_trained(env)]
    if wrapper.__name__ != "<lambda>":  # a saved model holds no trace of a change of actions
        models[-1].save(tmp_path / "model")
        models.append(MaskablePPO.load(tmp_path / "model"))
    for model in models:
        with pytest.raises(ValueError, match="wrap it in a function"):
            evaluate(model, "needle", deals=[1])


def test_a_model_is_refused_without_its_statistics_or_on_other_rules(tmp_path):
    def plain():
        return SolitaireVecEnv("needle", 2)

    model = briefly_trained(VecNormalize(plain()))
    model.save(path := tmp_path / "model")
    model.env.save(tmp_path / "statistics")
    for env in None, plain(), VecNormalize(plain()):
        with pytest.raises(ValueError, match=r"VecNormalize\.load"):
            evaluate(MaskablePPO.load(path, env), "needle", deals=[1])
    loaded = MaskablePPO.load(path, VecNormalize.load(tmp_path / "statistics", plain()))
    assert evaluate(loaded, "needle", deals=[1]) == evaluate(model, "needle", deals=[1])
    with pytest.raises(ValueError, match="other rules than Haystack's"):
        evaluate(model, "haystack", deals=[1])


def test_wrappers_that_change_nothing_are_no_obstacle_and_a_model_knows_its_deals(tmp_path):
    options = {"wrapper_class": gym.wrappers.FlattenObservation}
    briefly_trained(VecNormalize(SolitaireVecEnv("needle", 1, deals="1-3"), norm_obs=False)).save(
        tmp_path / "model"
    )
    assert evaluate(MaskablePPO.load(tmp_path / "model"), "needle", deals="2-5").trained_on == 2
    assert evaluate(
        briefly_trained(make_vec_env("Needle-v0", **options)), "needle", deals=[1]
    ).games


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_model_is_evaluated_after_its_workers_have_gone():
    env = SubprocVecEnv([lambda: gym.make("solitaire_env:Needle-v0", prune=True)], "fork")
    model = MaskablePPO("MlpPolicy", env)
    env.close()
    assert evaluate(model, "needle", deals=[1]).prune


def test_rescaled_indices_are_refused_and_rescaled_rewards_are_not():
    def learn(**options):
        env = VecNormalize(SolitaireVecEnv("needle", 2, observation="features"), **options)
        return MaskablePPO(CardGraphPolicy, env, n_steps=2, batch_size=4, n_epochs=1).learn(4)

    assert learn(norm_obs=False).num_timesteps == 4
    with pytest.raises(ValueError, match="norm_obs=False"):
        learn()


@pytest.mark.filterwarnings("ignore")
def test_a_traced_policy_picks_the_same_moves_in_new_positions():
    class Greedy(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.policy = new_model("needle").policy

        def forward(self, observations, masks):
            return self.policy(observations, True, masks)[0]

    greedy, (observations, masks) = Greedy(), map(torch.as_tensor, some_positions("needle"))
    traced = torch.jit.trace(greedy, (observations[:8], masks[:8]), check_trace=False)
    assert torch.equal(
        traced(observations[8:16], masks[8:16]), greedy(observations[8:16], masks[8:16])
    )
    observations.requires_grad_()
    greedy.policy.predict_values(observations).sum().backward()
    assert observations.grad.any()


@pytest.mark.slow
def test_stock_ppo_learns_a_mini_game_from_its_cards(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "NeedleMini-v0", "16000"])
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        runpy.run_path(str(ROOT / "examples" / "mini_games.py"))
    finally:
        torch.set_num_threads(threads)
    assert float(re.search(r"win rate (\S+)%", capsys.readouterr().out)[1]) > 50  # random: 25
