import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env

from reference import ENV_IDS, position, suit_run
from solitaire_agents import CardGraphPolicy, SolitaireVecEnv, evaluate, load_agent
from solitaire_agents.networks.card_graph.compiled.batch import list_moves
from solitaire_agents.networks.card_graph.layout import Weights
from solitaire_agents.networks.card_graph.module import CardGraph, score_in_torch
from solitaire_agents.training.optimizer import Soap
from solitaire_env.games.game import GAMES
from support import OBSERVATIONS, make, random_actions


def some_positions(game):
    """Observations and masks from every stage of a few games, with the ends."""
    env = gym.make_vec(ENV_IDS[game], 3, observation="features", prune=True)
    agent, (observations, info), seen = load_agent(game), env.reset(seed=0), []
    for _ in range(160):
        seen.append((observations, info["action_mask"]))
        observations, *_, info = env.step(agent(observations, info["action_mask"]))
    won = env.reset(options={"board": position(game).text()})
    observations, masks = map(
        np.concatenate, zip(*seen[::9], (won[0], won[1]["action_mask"]), strict=True)
    )
    return torch.from_numpy(observations), masks.astype(bool)


@pytest.mark.parametrize(("rounds", "width", "threads"), [(1, 32, 1), (3, 64, 2)])
def test_the_compiled_network_equals_the_torch_one(game, rounds, width, threads):
    torch.manual_seed(0)
    graph = CardGraph(GAMES[game], rounds, width, threads)
    for parameter in graph.parameters():
        parameter.data += 0.03 * torch.randn_like(parameter)
    observations, masks = some_positions(game)
    moves, weights = list_moves(masks), Weights(*graph.parameters())
    compiled = graph(observations, moves)
    graph(observations.flip(0), list_moves(masks[::-1]))  # must not disturb the first one's tape
    plain = score_in_torch(GAMES[game], weights, observations, moves)
    torch.testing.assert_close(compiled, plain, rtol=1e-4, atol=1e-4)
    directions = [torch.randn_like(output) for output in plain]
    gradients = (torch.autograd.grad(outputs, weights, directions) for outputs in (compiled, plain))
    for ours, theirs in zip(*gradients, strict=True):
        assert 0 < theirs.norm() > 200 * (ours - theirs).norm()


def test_the_network_survives_any_observation(game):
    agent, actions = load_agent(game), GAMES[game].actions
    size = make(game, observation="features").observation_space.shape[0]
    junk = np.random.default_rng(0).choice([np.nan, -9, 0, 1, 9.5, 51, 1e9], (20, size))
    assert (agent(junk, np.ones((20, actions), bool)) < actions).all()


def test_the_order_of_the_columns_does_not_change_the_value():
    piles, agent = ["KS 3S", suit_run("S", "Q", "4"), "AS 2S"], load_agent("simple-simon")
    env, values = make("simple-simon", observation="features"), []
    for columns in piles, ["", *piles[::-1]]:
        observation, info = env.reset(options={"board": position("simple-simon", *columns).text()})
        values.append(agent.score(observation[None], info["action_mask"][None])[1].values[0])
    assert values[0] == pytest.approx(values[1])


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


def test_the_policy_keeps_its_tensors_on_its_device(game):
    """The meta device takes the path of a GPU, and refuses to mix with the CPU as a GPU does."""
    policy = new_model(game).policy.to("meta")
    observations, masks = some_positions(game)
    actions = policy(observations.to("meta"), action_masks=masks)[0]
    outputs = policy.evaluate_actions(observations.to("meta"), actions, torch.from_numpy(masks))
    sum(output.sum() for output in outputs).backward()
    assert all(parameter.grad.is_meta for parameter in policy.parameters())


def test_a_users_model_trains_saves_and_is_evaluated(game, tmp_path):
    model = new_model(game, policy_kwargs={"rounds": 1})
    before = [parameter.clone() for parameter in model.policy.parameters()]
    model.learn(128)
    assert not any(map(torch.equal, before, model.policy.parameters()))
    result = evaluate(model, game, deals="10001-10005")
    assert (result.observation, result.prune) == ("features", True)
    model.save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model")
    assert evaluate(loaded, game, deals="10001-10005", prune=True).games == result.games
    assert evaluate(loaded, game, deals=[10001]).prune is False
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
