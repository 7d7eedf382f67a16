"""Training from Python, with the user's own network, reward, callbacks, starts and games."""

import random
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback
from torch import nn

import reference
import solitaire_agents
from solitaire_agents import CardGraph, evaluate, load_agent
from solitaire_agents.networks.card_graph.generalist import Generalist
from solitaire_agents.networks.loading import read_any_weights, read_weights
from solitaire_agents.networks.stored_modules import set_arrays
from solitaire_agents.training.tasks.random_rules import HELD_OUT, random_game
from solitaire_env import Simulator
from solitaire_env.games import GAMES, find_game
from support import ROOT, any_rules, assert_refused, cli, weights_in

pytestmark = pytest.mark.usefixtures("scratch")

TINY = {
    "env.num_envs": 16,
    "network.rounds": 1,
    "ppo.n_steps": 8,
    "ppo.batch_size": 64,
    "validation": {"times": 2, "deals": 4},
}
SET = [f"--set={key}={value}" for key, value in TINY.items() if "." in key] + [
    "--set=validation.deals=4"
]


def train(game="needle", out="run", settings=None, steps=256, **options):
    tiny = dict(TINY)
    if options.keys() & {"init", "network"}:  # which decide the network's size
        del tiny["network.rounds"]
    return solitaire_agents.train(
        game, out, settings=tiny | (settings or {}), steps=steps, **options
    )


class Flat(nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.norm = nn.BatchNorm1d(observation_space.shape[0])
        self.out = nn.Linear(observation_space.shape[0], int(action_space.n) + 1)

    def forward(self, observations, masks):
        assert (observations.dtype, masks.dtype) == (torch.float32, torch.bool)
        out = self.out(self.norm(observations))
        return out[:, 1:], out[:, 0]


class Spy(BaseCallback):
    def __init__(self, stop_at=None):
        super().__init__()
        self.stop_at, self.events, self.logged, self.infos, self.rewards = (
            stop_at,
            [],
            set(),
            [],
            [],
        )

    def _on_training_start(self):
        self.events.append("start")

    def _on_training_end(self):
        self.events.append("end")

    def _on_step(self):
        self.logged |= self.logger.name_to_value.keys()
        self.infos += self.locals["infos"]
        self.rewards += self.locals["rewards"].tolist()
        return self.num_timesteps != self.stop_at


def test_the_command_is_the_function():
    run = train(settings={"ppo.learning_rate": np.float64(1e-3), "env.reward": "score"}, seed=2)
    flags = (
        "--set",
        "ppo.learning_rate = 1e-3",
        "--set",
        "env.reward=score",
        "--set",
        "env.prune=True",
    )
    assert cli("train", "needle", *SET, *flags, "--steps", 256, "--seed", 2).code == 0
    assert np.array_equal(weights_in("runs/needle/latest.safetensors"), weights_in(run.latest))
    assert run.recipe.env.reward == run.agent().reward == "score"
    assert_refused(
        cli("train", "needle", "--out", "x", "--set", "ppo.gama=1"), "unknown key ppo.gama"
    )
    assert_refused(cli("train", "needle", "--out", "x", "--set", "steps"), "KEY=VALUE")


def test_a_network_of_ones_own_keeps_all_that_ours_has():
    named, settings = ("--network", f"{__name__}:Flat"), {"env.observation": "grid"}
    run = train(network=Flat, settings=settings)
    before = weights_in(run.latest)
    resume = ("train", "needle", "--out", "run", "--resume", "--steps", 512)
    for command in (
        resume,
        ("eval", "needle", "--agent", "run"),
        ("train", "needle", "--init", "run"),
    ):
        assert_refused(cli(*command), "pass --network module:name")
    assert cli(*resume, *named).code == 0
    assert not np.array_equal(weights_in(run.latest), before)
    assert (
        "beam 2" in cli("eval", "needle", "--agent", "run", "--deals", 1, "--beam", 2, *named).out
    )
    assert " value " in cli("watch", "needle", "--agent", "run", "--deal", 1, *named).out
    assert (
        run.agent().observation == load_agent("needle", "run", network=Flat).observation == "grid"
    )
    assert train(out="more", network=Flat, init="run").recipe.env.observation == "grid"
    with pytest.raises(ValueError, match="do not fit the network"):
        load_agent("needle", "run", network=Wider)


class Wider(Flat):
    def __init__(self, *spaces):
        super().__init__(*spaces)
        self.extra = nn.Linear(1, 1)


class Tall(Flat):
    def forward(self, observations, masks):
        logits, values = super().forward(observations, masks)
        return logits, values[:, None]


class Narrow(Flat):
    def forward(self, observations, masks):
        return self.out(observations[:, :9])


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (Tall, r"shapes \(3, 572\) and \(3,\), not \(3, 572\) and \(3, 1\)"),
        (Narrow, r"cannot take observations of shape \(3, 1560\)"),
        (lambda *_: "net", "must be a torch.nn.Module"),
        (nn.Identity(), "a class or a function"),
    ],
)
def test_a_wrong_network_is_named_before_the_folder_is_made(network, message):
    with pytest.raises(ValueError, match=message):
        train(network=network)
    assert not Path("run").exists()


def test_an_edited_card_graph_is_what_trains_and_what_plays(monkeypatch):
    stock, embed = weights_in(train(out="stock").latest), CardGraph.embed
    monkeypatch.setattr(CardGraph, "embed", lambda *given: -embed(*given))
    run = train()
    assert not np.allclose(weights_in(run.latest), stock, atol=1e-3)
    played = [
        evaluate(one, "needle", deals=[1]).games for one in ("run", CardGraph.load("needle", "run"))
    ]
    assert played[0] == played[1]


def test_a_reward_of_ones_own_replaces_the_envs_and_sees_true_moves():
    simulator, given, spy = Simulator("needle"), [], Spy()

    def reward(before, after):
        for one, other, mask in zip(before, after, simulator.masks(before), strict=True):
            children = simulator.step([one] * mask.sum(), np.flatnonzero(mask))[0]
            assert (children == other).all(axis=1).any()
        given.extend(rewards := simulator.won(after) - 0.25)
        return rewards

    train(reward=reward, callback=spy, settings={"env.head_start": 49, "env.bootstrap": False})
    assert spy.rewards == given and 0.75 in given
    with pytest.raises(ValueError, match="pass reward="):
        solitaire_agents.train("needle", "run", resume=True, steps=512)
    with pytest.raises(ValueError, match="one finite number for each of 16"):
        train(out="other", reward=lambda before, after: 1.0)
    assert not Path("other").exists()


def test_callbacks_start_and_end_once_see_our_figures_and_can_stop_the_run():
    watching, stopping = Spy(), Spy(stop_at=720)
    run = train(steps=1024, callback=[watching, stopping])
    assert watching.events == stopping.events == ["start", "end"]
    assert {"rollout/win_rate", "validation/win_rate", "train/value_loss"} <= watching.logged
    assert [point.steps for point in run.curve] == [512, 720]
    assert read_weights(GAMES["needle"], run.latest).header.steps == 720


@pytest.mark.parametrize("deals", [3, "1000000-1000002", [1000000, 1000001, 1000002], "deals.csv"])
def test_training_on_a_fixed_set_of_deals(deals):
    Path("deals.csv").write_text("deal\n1000000-1000002")
    train(settings={"env.deals": deals, "env.max_episode_steps": 3}, callback=(spy := Spy()))
    assert {info["deal"] for info in spy.infos} == {1000000, 1000001, 1000002}
    Path("deals.csv").unlink()
    assert cli("train", "needle", "--out", "run", "--resume", "--steps", 384).code == 0


def test_training_on_deals_that_are_kept_for_evaluation_warns():
    with pytest.warns(UserWarning, match="kept for evaluation"):
        train(settings={"env.deals": [800_000]}, steps=1)


def test_a_run_holds_its_rules_and_its_boards():
    Path("Mine.toml").write_text('base = "freecell"\nreserve_limit = 2')
    Path("Board.txt").write_text(reference.deal("freecell", 1, 45).text())
    train(
        "Mine.toml",
        settings={"env.boards": ["Board.txt"], "env.retry": 0.5},
        callback=(spy := Spy()),
    )
    assert {(info["deal"], info["score"] >= 45) for info in spy.infos} == {(-1, True)}
    for name in "Mine.toml", "Board.txt":
        Path(name).unlink()
    rules = {"base": "freecell", "reserve_limit": 2}
    assert (
        solitaire_agents.train(rules, "run", resume=True, steps=384).agent().rules["reserve_limit"]
        == 2
    )
    assert_refused(cli("eval", "freecell", "--agent", "run"), "trained on Mine, not freecell")


@pytest.mark.parametrize("seed", range(3))
def test_any_rules_train_and_can_start_from_another_games_weights(seed):
    game = any_rules(random.Random(seed))
    run = train(
        game,
        init="generalist"
        if seed
        else ROOT / "agents/solitaire_agents/pretrained/needle.safetensors",
    )
    assert run.curve[-1].steps == 256 and read_any_weights(run.best).header.earlier_steps > 10**6


def test_needles_weights_are_a_good_start_for_freecell():
    needle = ROOT / "agents/solitaire_agents/pretrained/needle.safetensors"
    run = train("freecell", init=needle, steps=1)
    assert (
        run.recipe.ppo.learning_rate
        > train(out="same", init=needle, steps=1).recipe.ppo.learning_rate
    )
    fresh = train("freecell", "fresh", steps=1)
    ours, theirs = (evaluate(one.agent(), "freecell", deals="10001-10100") for one in (run, fresh))
    assert ours.mean_score > theirs.mean_score + 5
    rounds = [read_any_weights(path).arrays["graph.rounds"] for path in (needle, run.best)]
    assert np.corrcoef(*(one.ravel() for one in rounds))[0, 1] > 0.99


def test_a_mix_trains_one_network_that_plays_any_rules():
    mix = {"mix.games": ["needle", "random", {"columns": 9}], "mix.turn_steps": 5}
    run = train("mix", settings=mix, callback=(spy := Spy()))
    assert sum(info["TimeLimit.truncated"] for info in spy.infos) >= 10  # the random entry's turns
    assert cli("train", "mix", "--out", "run", "--resume", "--steps", 384).code == 0
    assert read_any_weights(run.latest).arrays["graph.told"].any()
    assert (
        "illegal_move" not in evaluate(run.agent("simple-simon"), "simple-simon", deals=[1]).losses
    )
    with pytest.warns(UserWarning, match="rounds = 5, but the weights of run make it 1"):
        assert train("mix", "again", settings=mix, init="run", config="generalist").curve


def test_the_generalist_that_trains_is_the_one_that_plays():
    trained, games = (
        read_any_weights(ROOT / "agents/solitaire_agents/pretrained/generalist.safetensors"),
        [*GAMES.values()][:8],
    )
    module = Generalist(games, trained.header.network.rounds, trained.header.network.width, 1)
    set_arrays(module, trained.own_names(), "the generalist")
    observations, masks, expected = torch.zeros(8, 1561), torch.zeros(8, 780, dtype=bool), []
    for row, game in enumerate(games[::-1]):
        simulator = Simulator(game)
        shown, mask = (
            simulator.observe(position := simulator.deal([1]), "features"),
            simulator.masks(position),
        )
        observations[row, : shown.size], observations[row, -1] = (
            torch.tensor(shown),
            games.index(game),
        )
        masks[row, : mask.size] = torch.tensor(mask)
        logits, values = load_agent(game, "generalist").logits_and_values(shown, mask)
        expected.append([logits.max(), values[0]])
    logits, values = module(observations, masks)
    assert torch.stack([logits.max(dim=1).values, values], 1).detach().numpy() == pytest.approx(
        np.array(expected), abs=1e-3
    )


def test_random_rules_vary_and_are_never_the_held_out_games():
    def kind(game):
        return (
            game.columns,
            game.build,
            game.move,
            game.empty,
            game.reserve,
            game.reserve_limit,
            game.foundation,
        )

    held_out = {
        path.stem: kind(find_game(path)) for path in (ROOT / "benchmarks/held_out").iterdir()
    }
    rng = np.random.default_rng(0)
    drawn = {kind(random_game(rng)) for _ in range(1000)}
    assert held_out == HELD_OUT and len(drawn) > 300 and not drawn & set(held_out.values())
