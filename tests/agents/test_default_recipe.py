"""Weight decay, the warm-up, giving up dull games, taking luck out, and what older runs keep."""

import itertools
import tomllib
from types import SimpleNamespace

import numpy as np
import pytest
import tomli_w
import torch
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback

import solitaire_agents
from solitaire_agents import load_agent
from solitaire_agents.training import model as ppo
from solitaire_agents.training.luck import Luck
from solitaire_agents.training.recipes.recipe import Recipe, read_recipe
from solitaire_agents.training.recipes.resolving import resolved
from solitaire_env import Simulator
from solitaire_env.games import GAMES
from support import weights_in

pytestmark = pytest.mark.usefixtures("scratch")
TINY = {
    "env.num_envs": 16,
    "network.rounds": 1,
    "ppo.n_steps": 4,
    "ppo.batch_size": 64,
    "validation.deals": 1,
    "validation.times": 1,
}


def train(out="run", game="needle", settings=(), steps=256, **options):
    settings = TINY | dict(settings)
    return solitaire_agents.train(game, out, settings=settings, steps=steps, **options)


def test_each_update_shrinks_the_weights_by_the_rate_times_the_decay():
    first = {}

    def note(local, _):
        first.setdefault("rounds", local["self"].policy.graph.rounds.detach().numpy().copy())
        return True

    def after_one_update(decay):
        settings = {"ppo.weight_decay": decay, "ppo.learning_rate": 0.01, "ppo.warm_up_steps": 0}
        run = train(str(decay), settings=settings, steps=64, callback=ConvertCallback(note))
        return solitaire_agents.CardGraph.load("needle", run.latest).rounds.detach().numpy()

    shrinking = after_one_update(0) - after_one_update(0.5)
    assert shrinking == pytest.approx(0.005 * first["rounds"], abs=1e-7)


@pytest.mark.parametrize(("steps", "shares"), [(2560, [1, 2, 3, 4, 4]), (1280, [2, 4, 4, 4, 4])])
def test_the_rate_warms_up_in_at_most_a_tenth_of_the_run(steps, shares):
    rates = []

    def note(local, _):
        if local["n_steps"] == 0:
            rates.append(local["self"].policy.optimizer.param_groups[0]["lr"])
        return True

    settings = {"ppo.warm_up_steps": 256, "ppo.learning_rate": 0.004, "ppo.decay_from": 0.99}
    train(settings=settings, steps=steps, callback=ConvertCallback(note))
    assert rates[1:6] == pytest.approx([0.001 * share for share in shares])


class Watcher(BaseCallback):
    """Each rollout's last observations and surprises, and what the next one then starts from."""

    def __init__(self):
        super().__init__()
        self.rollouts = []
        self.wins = 0

    def _on_step(self):
        self.wins += sum(info["is_success"] for info in self.locals["infos"])
        return True

    def _on_rollout_end(self):
        buffer = self.model.rollout_buffer
        rollout = SimpleNamespace(
            first=buffer.observations[0].copy(),
            began=buffer.episode_starts[0] > 0,
            wins=self.wins,
            is_taught=np.any(buffer.targets),
            last=self.locals["new_obs"].copy(),
            surprises=np.abs(buffer.advantages).mean(axis=0),
        )
        self.rollouts.append(rollout)


def test_the_dullest_games_are_dealt_anew_between_rollouts(monkeypatch):
    monkeypatch.setattr(ppo, "_WINS_OF_THE_SKILLED", 0)
    watcher = Watcher()
    train(callback=watcher, steps=128)
    first, second = watcher.rollouts
    first.surprises[[0, 8]] = np.inf  # these envs play every game to its end
    dullest = sorted(np.argsort(first.surprises)[:4])
    assert np.flatnonzero((second.first != first.last).any(axis=1)).tolist() == dullest
    assert np.flatnonzero(second.began).tolist() == dullest


def test_a_new_agent_is_not_taught_and_gives_nothing_up_until_it_has_won_enough(monkeypatch):
    monkeypatch.setattr(ppo, "_WINS_OF_THE_SKILLED", 5)
    watcher = Watcher()
    train(game="needle-mini", settings={"teacher.share": 0.05}, callback=watcher, steps=2048)
    for rollout, following in itertools.pairwise(watcher.rollouts):
        has_given_up = not np.array_equal(following.first, rollout.last)
        assert has_given_up == rollout.is_taught == (rollout.wins >= 5)
    assert watcher.rollouts[0].wins < 5 <= watcher.rollouts[-2].wins


def test_the_win_rate_counts_only_the_envs_that_never_give_up():
    results = []

    def note(local, _):
        ended = [slot for slot in (0, 8) if local["dones"][slot]]
        results.extend(local["infos"][slot]["is_success"] for slot in ended)
        return True

    run = train(game="needle-mini", steps=2048, callback=ConvertCallback(note))
    assert 0 < np.mean(results) < 1
    assert run.curve[-1].training_win_rate == pytest.approx(np.mean(results), abs=1e-4)


@pytest.mark.parametrize(
    ("game", "settings", "share"),
    [
        ("needle", {}, 0.25),
        ("needle", {"env.give_up": 0}, 0),
        ("needle", {"env.reward": "score"}, 0),
        ("klondike", {}, 0.05),
        ("mrs-mop", {}, 0.05),
    ],
)
def test_how_many_games_are_given_up_depends_on_the_game_and_the_reward(game, settings, share):
    assert resolved(GAMES[game], read_recipe("3min"), settings).env.give_up == share


@pytest.mark.parametrize(
    ("game", "config", "settings", "share"),
    [
        ("simple-simon", "3min", {}, 0.05),
        ("simple-simon", "3min", {"teacher": False}, None),
        ("simple-simon", "3min", {"teacher.simulations": 2}, 0.1),
        ("simple-simon", "3min", {"env.reward": "custom"}, None),
        ("simple-simon", "fine-tune", {}, None),
        ("simple-simon", "fine-tune", {"teacher.simulations": 2}, 0.1),
        ("needle", "3min", {}, None),
        ("klondike", "3min", {}, None),
    ],
)
def test_open_games_have_a_teacher_unless_the_recipe_says_otherwise(game, config, settings, share):
    teacher = resolved(GAMES[game], read_recipe(config), settings).teacher
    assert (teacher and teacher.share) == share


def test_luck_is_nothing_on_average_and_is_most_of_the_surprise_of_a_deal():
    game, simulator, agent = GAMES["spider"], Simulator("spider", "shaped"), load_agent("spider")

    def values_of(observations, masks):
        return torch.from_numpy(agent.logits_and_values(observations, masks)[1])

    luck = Luck(game, None, Recipe().changed({"ppo.luck_guesses": 7}))
    luck.model = SimpleNamespace(rng=np.random.default_rng(0), gamma=1.0, values_of=values_of)
    seen = simulator.observe(simulator.deal([10001]), "cards")
    worlds = simulator.guess(seen.repeat(300, axis=0), seed=0)
    deals = np.full(300, game.actions - 1)
    after, rewards, _ = simulator.step(worlds, deals)
    shown = simulator.observe(after, "features"), simulator.masks(after)
    worths = rewards + values_of(*shown).numpy()
    lucky = luck.luck_of(worlds, deals)
    assert abs(lucky.mean()) < 0.2 * worths.std()
    assert (worths - lucky).var() < 0.25 * worths.var()


@pytest.mark.parametrize(("game", "has_luck"), [("klondike", True), ("needle", False)])
def test_guesses_change_a_run_only_where_cards_turn_up(game, has_luck):
    plain, guessing = (train(str(n), game, {"ppo.luck_guesses": n}) for n in (0, 2))
    assert (weights_in(plain.latest) != weights_in(guessing.latest)).any() == has_luck


@pytest.mark.parametrize("key", ["env.give_up", "ppo.luck_guesses"])
def test_a_mix_refuses_what_needs_one_game(key):
    with pytest.raises(ValueError, match=f"{key} needs one game"):
        read_recipe("generalist").changed({key: 0.5 if key == "env.give_up" else 1})


def test_a_recipe_changes_only_its_own_keys_of_its_base(scratch):
    (scratch / "mine.toml").write_text('base = "20min"\nsteps = 5\n[ppo]\nent_coef = 0.1\n')
    expected = read_recipe("20min").changed({"steps": 5, "ppo.ent_coef": 0.1})
    assert read_recipe("mine.toml") == expected and expected.ppo.weight_decay == 0


@pytest.mark.parametrize("base", ['"mine.toml"', "3", "[1]", "{}"])
def test_a_base_must_be_a_shipped_recipe(scratch, base):
    (scratch / "mine.toml").write_text(f"base = {base}")
    with pytest.raises(ValueError, match=r"mine\.toml: base must be one of 20min"):
        read_recipe("mine.toml")


@pytest.mark.parametrize("config", [None, "3min"])
def test_a_run_from_before_these_settings_resumes_without_them_by_its_own_command(config):
    run = train(config="steady")
    recipe, stored = run.recipe, tomllib.loads(run.config.read_text())
    del stored["env"]["give_up"]
    for key in "weight_decay", "warm_up_steps", "luck_guesses":
        del stored["ppo"][key]
    run.config.write_text(tomli_w.dumps(stored))
    train(config=config, steps=320, resume=True)
    assert run.recipe == recipe.changed({"steps": 320})
