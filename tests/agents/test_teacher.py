"""Tree search as a teacher inside PPO."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import solitaire_agents
from solitaire_agents import CardGraphPolicy, SolitaireVecEnv, load_agent
from solitaire_agents.search.compiled import tree
from solitaire_agents.training import learner, model, teacher
from solitaire_env import Simulator
from support import weights_in

pytestmark = pytest.mark.usefixtures("scratch")
TINY = {
    "env.num_envs": 16,
    "ppo.n_steps": 8,
    "ppo.batch_size": 32,
    "teacher.share": 0.25,
    "validation.deals": 4,
    "validation.times": 1,
}


@pytest.fixture(autouse=True)
def taught_from_the_start(monkeypatch):
    monkeypatch.setattr(model, "_WINS_OF_THE_SKILLED", 0)
    monkeypatch.setattr(learner, "compile_search", lambda *_: None)  # a search that teaches nothing


def train(game="needle-mini", out="run", settings=(), steps=512, **options):
    return solitaire_agents.train(game, out, settings=TINY | dict(settings), steps=steps, **options)


class Rollouts(BaseCallback):
    def __init__(self):
        super().__init__()
        self.kept = []

    def _on_step(self):
        return True

    def _on_rollout_end(self):
        buffer = self.model.rollout_buffer
        fields = buffer.observations, buffer.action_masks, buffer.advantages
        self.kept.append([*(buffer.flat(field).copy() for field in fields), buffer.targets])


@pytest.mark.parametrize("game", ["needle-mini", "klondike"])
def test_the_most_surprising_choices_are_searched_as_the_player_saw_them(game, monkeypatch):
    searched, run = [], teacher.TreeSearch.run
    monkeypatch.setattr(teacher.TreeSearch, "run", lambda *a: searched.append(a[1]) or run(*a))
    restarts = {"env.retry": 0.5, "env.openings": 0.5, "env.opening_moves": 3}
    seen_only = {"env.observation": "cards", "network.kind": "mlp"}
    train(game, settings=restarts | seen_only, callback=(rollouts := Rollouts()))
    assert len(searched) == 4
    for seen, (observations, masks, advantages, targets) in zip(
        searched, rollouts.kept, strict=True
    ):
        surprises = np.where(masks.sum(axis=1) > 1, np.abs(advantages), -1)
        rows = np.argsort(-surprises)[:32]
        assert np.array_equal(seen, observations[rows])
        assert np.array_equal(np.flatnonzero(targets.any(axis=1)), np.sort(rows))
        assert (targets * masks)[rows].sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_the_policy_learns_even_a_teachers_worst_moves(monkeypatch):
    simulator = Simulator("needle-mini")
    positions = simulator.deal(list(range(10001, 10101)))
    shown = simulator.observe(positions, "features"), simulator.masks(positions)
    expert = load_agent("needle-mini")

    def worst(observations, masks):
        logits = expert.logits_and_values(observations, masks)[0]
        return np.where(masks, logits, np.inf).argmin(axis=1)

    def agreement(out, weight):
        run = train(out=out, settings={"teacher.weight": weight, "teacher.share": 1.0}, steps=2048)
        return np.mean(load_agent("needle-mini", run.best)(*shown) == worst(*shown))

    def search(_search, seen, allowed, _stop):
        moves = worst(simulator.observe(seen, "features"), allowed)
        return np.eye(allowed.shape[1], dtype=np.float32)[moves], None

    monkeypatch.setattr(teacher.TreeSearch, "run", search)
    assert agreement("taught", 20.0) > agreement("untaught", 1e-9) + 0.15


def test_the_loss_is_the_cross_entropy_over_the_allowed_moves():
    env = SolitaireVecEnv("needle-mini", 8, observation="features")
    policy, observations = MaskablePPO(CardGraphPolicy, env).policy, torch.tensor(env.reset())
    masks = torch.rand(8, env.action_space.n, generator=torch.Generator().manual_seed(0)) < 0.1
    masks[:, 0] = True  # the action that pads a short list of moves
    targets = masks / masks.sum(dim=1, keepdim=True)
    loss = policy.evaluate_targets(observations, torch.zeros(8).long(), masks, targets)[-1]
    log_probs = policy.get_distribution(observations, masks).distribution.logits
    torch.testing.assert_close(loss, -(targets * log_probs).sum(dim=1))


def test_a_taught_run_repeats_and_resumes():
    first, second = (weights_in(train(out=out).latest) for out in "ab")
    assert np.array_equal(first, second)
    run = solitaire_agents.train("needle-mini", "a", steps=640, resume=True)
    assert run.recipe.teacher.share == 0.25 and not np.array_equal(weights_in(run.latest), first)


@pytest.mark.parametrize("options", [{"game": "mix"}, {"reward": lambda before, _: 0}])
def test_what_the_search_cannot_value_is_refused(options):
    with pytest.raises(ValueError, match="the teacher searches one game"):
        train(**options)


def test_the_end_of_the_time_cuts_a_search_short(monkeypatch):
    descents, descend = [], tree.descend
    monkeypatch.setattr(tree, "descend", lambda forest: descents.append(descend(forest)))
    run = train(settings={"teacher.simulations": 1000}, steps=None, minutes=1e-9)
    assert run.curve[-1].steps == 128 and len(descents) < 10
    with pytest.raises(ValueError, match=r"teacher\.simulations = 100000.*1000"):
        train(out="more", settings={"teacher.simulations": 100_000})
