"""The model under `train`: its sampling, its callbacks, its generators and its failures."""

import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import ConvertCallback
from torch import nn

import solitaire_agents
from reference import position
from samples import is_compiled
from solitaire_agents import CardGraph, evaluate
from solitaire_agents.networks.loading import read_any_weights
from solitaire_agents.training import model as ppo
from solitaire_agents.training.ppo.buffer import draw_steps
from solitaire_agents.training.recipes.recipe import read_recipe, read_setting
from solitaire_agents.training.runs import logs
from solitaire_env import Simulator, SolitaireVectorEnv
from support import DATA, weights_in

pytestmark = pytest.mark.usefixtures("scratch")
TINY = {
    "env.num_envs": 16,
    "ppo.n_steps": 8,
    "ppo.batch_size": 32,
    "ppo.sample_share": 0.25,
    "validation.deals": 4,
    "validation.times": 1,
}

FIGURES = ("approx_kl", "loss", "value_loss", "entropy_loss", "policy_gradient_loss")


def train(out="run", game="needle-mini", settings=(), on_step=None, **options):
    callback = on_step and ConvertCallback(lambda local, _: on_step(local["self"]) or True)
    options = {"steps": 512, "callback": callback} | options
    return solitaire_agents.train(game, out, settings=TINY | dict(settings), **options)


class Noisy(nn.Module):
    """It draws from every global generator."""

    def __init__(self, observations, actions):
        super().__init__()
        self.layer, self.updates = nn.Linear(observations.shape[0], actions.n + 1), 0

    def forward(self, observations, masks):
        self.updates += torch.is_grad_enabled()
        noise = random.random() + np.random.random()
        out = self.layer(nn.functional.dropout(observations / 50, 0.1, self.training)) + noise
        return out[:, 1:], out[:, 0]


def test_the_weighted_sample_favours_large_advantages_and_stands_for_all_steps():
    rng = np.random.default_rng(0)
    advantages = (rng.normal(size=256) ** 3).astype(np.float32)
    counts, totals = np.zeros(256), np.zeros(256)
    for _ in range(4000):
        rows, weights = draw_steps(advantages, 64, rng)
        counts[rows] += 1
        totals[rows] += weights
    assert counts.sum() == 64 * 4000 and counts[np.abs(advantages).argmax()] == 4000
    assert totals / 4000 == pytest.approx(np.ones(256), abs=0.3)


def test_on_every_step_the_update_is_that_of_stable_baselines3(monkeypatch):
    settings = {
        "ppo.sample_share": 1,
        "ppo.batch_size": 128,
        "ppo.n_epochs": 3,
        "ppo.optimizer": "adam",
        "ppo.weight_decay": 0,
        "teacher": False,
    }
    logged = []

    def on_step(model):
        logged.append({key: model.logger.name_to_value.get(f"train/{key}") for key in FIGURES})

    ours = train("ours", settings=settings, steps=256, on_step=on_step)
    monkeypatch.setattr(ppo.Ppo, "train", MaskablePPO.train)
    theirs = train("theirs", settings=settings, steps=256, on_step=on_step)
    assert logged[15] == pytest.approx(logged[31], rel=0.02, abs=1e-5)
    assert weights_in(ours.latest) == pytest.approx(weights_in(theirs.latest), abs=1e-3)


@pytest.mark.parametrize(("target", "made"), [(None, 16), (1e-9, 1)])
def test_target_kl_ends_an_update_early(target, made):
    run = train(
        settings={"ppo.target_kl": target, "ppo.n_epochs": 4, "ppo.sample_share": 1}, steps=128
    )
    assert load_file(run.checkpoint)["optimizer/graph.rounds/step"] == made


@pytest.mark.parametrize(
    "change",
    [
        lambda model: setattr(model, "learning_rate", 1e-5),
        lambda model: setattr(model, "lr_schedule", lambda _: 1e-5),
        lambda model: model.policy.optimizer.param_groups[0].update(lr=1e-5),
    ],
)
def test_a_rate_that_a_callback_sets_holds(change):
    rates = []

    def on_step(model):
        rates.append(model.policy.optimizer.param_groups[0]["lr"])
        if len(rates) == 3:
            change(model)

    train(on_step=on_step)
    assert set(rates[8:]) == {1e-5}


@pytest.mark.parametrize("budget", [{"steps": 512}, {"steps": None, "minutes": 0.02}])
def test_a_callback_sees_the_progress(budget):
    seen = []

    def note(local, _):
        model = local["self"]
        seen.append(
            (model._current_progress_remaining, model.num_timesteps / local["total_timesteps"])
        )
        return True

    train(callback=ConvertCallback(note), **budget)
    remaining, done = seen[-1]
    assert seen[0][0] == 1 and 0 < remaining < 0.8 and done >= 1 - remaining - 0.01


@pytest.mark.parametrize(
    "own", [{}, {"network": Noisy}, {"game": "mix", "settings": {"mix.games": ["random"]}}]
)
def test_the_callers_generators_are_left_alone(own):
    def draws(between):
        random.seed(5), np.random.seed(5), torch.manual_seed(5)
        between()
        return random.random(), np.random.random(), torch.rand(1).item()

    assert draws(lambda: train(steps=128, **own)) == draws(lambda: None)


@pytest.mark.parametrize("network", [None, Noisy])
def test_runs_in_two_threads_give_what_each_gives_alone(network):
    def weights(name):
        return weights_in(train(name, seed=int(name[-1]), network=network).latest).tolist()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(weights, ["a1", "a2"])) == [weights("b1"), weights("b2")]


@pytest.mark.parametrize("gives_nan", [False, True])
def test_a_network_that_fails_in_an_update_leaves_its_last_good_weights(gives_nan):
    class Failing(Noisy):
        def forward(self, *inputs):
            logits, values = super().forward(*inputs)
            if self.updates == 3 and not gives_nan:
                raise ValueError("NaN of its own")
            return logits, values * (np.nan if self.updates == 3 else 1)

    kept = {}
    with pytest.raises(ValueError, match="NaN"):
        train(
            network=Failing,
            on_step=lambda model: kept.update(bias=model.policy.graph.layer.bias.tolist()),
        )
    header, arrays = read_any_weights(Path("run/latest.safetensors"))
    assert header.steps == 256 and arrays["graph.layer.bias"].tolist() == kept["bias"]


@pytest.mark.parametrize("stop", [SystemExit, KeyboardInterrupt])
def test_a_callback_that_stops_python_saves_first(stop):
    def on_step(model):
        if model.num_timesteps > 300:
            raise stop

    with pytest.raises(stop):
        train(on_step=on_step)
    assert train(resume=True).curve[-1].steps == 512


def test_only_our_own_drafts_are_removed():
    Path("run").mkdir()
    for name in ".thesis.tmp", ".thesis.0123abcd.tmp", ".best.safetensors.0123abcd.tmp":
        Path("run", name).touch()
    train(steps=128)
    assert len(list(Path("run").glob(".*.tmp"))) == len(list(Path("run").glob(".thesis*"))) == 2


def test_logs_that_vanish_during_a_run_cost_a_warning(capfd, monkeypatch):
    def vanish(_model):
        shutil.rmtree("run/tensorboard", ignore_errors=True)

    monkeypatch.setattr(threading, "excepthook", threading.__excepthook__)  # not pytest's
    logs._quieten_tensorboard.cache_clear()
    with pytest.warns(UserWarning, match="goes on without writing"):
        assert train(on_step=vanish).curve[-1].steps == 512
    assert "Traceback" not in capfd.readouterr().err


def test_a_run_goes_on_without_tensorboard():
    train(steps=128)
    Path("run/tensorboard").rename("elsewhere")
    Path("run/tensorboard").touch()
    with pytest.warns(UserWarning, match="goes on without writing"):
        assert train(resume=True).curve[-1].steps == 512


@pytest.mark.parametrize(
    "setting", [{"network.width": 64}, {"network": {"rounds": 4}}, {"env.observation": "grid"}]
)
def test_a_setting_that_the_starting_weights_rule_out_is_refused(setting):
    with pytest.raises(ValueError, match="but the weights of pretrained make it"):
        train(game="needle", init="pretrained", settings=setting)


@pytest.mark.parametrize(
    "start", [{"env.head_start": 51}, {"env.boards": [position("needle", "KS").text()]}]
)
def test_validation_plays_the_task_that_is_learned(start):
    assert (
        train(game="needle", settings=start, init="pretrained", steps=1)
        .curve[-1]
        .validation_win_rate
        == 1
    )
    assert train("fresh", game="needle", settings=start, steps=1).curve[-1].validation_win_rate > 0


def test_numbers_may_be_written_as_python_writes_them():
    typed = map(read_setting, ["ppo.gamma=.99", "steps=1e6", "env.win_bonus=2.", "init=007"])
    recipe = read_recipe("3min").changed(dict(typed))
    assert (recipe.ppo.gamma, recipe.steps, recipe.env.win_bonus, recipe.init) == (
        0.99,
        10**6,
        2,
        "007",
    )
    with pytest.raises(ValueError, match=r"steps = 1\.5"):
        recipe.changed(dict([read_setting("steps=1.5")]))


def test_auto_is_the_cpu(monkeypatch):
    asked = []
    monkeypatch.setattr(ppo, "_check_device", asked.append)
    train("a", steps=1), train("b", steps=1, network=Noisy)
    assert asked == ["cpu", "cpu"]


def test_soap_rotates_linear_layers_but_not_a_side_that_is_too_long():
    state = load_file(
        train(network=Noisy, settings={"env.observation": "cards"}, steps=1).checkpoint
    )
    assert state["optimizer/graph.layer.weight/rows_basis"].shape == (1, 313, 313)
    assert "optimizer/graph.layer.weight/columns_basis" in state
    state = load_file(train("wide", network=Noisy, steps=1).checkpoint)
    assert {key.rpartition("/")[2] for key in state if "basis" in key} == {"rows_basis"}


def test_arrays_that_a_callback_keeps_do_not_change():
    kept = []

    def on_step(model):
        if model.rollout_buffer.pos == 7:
            buffer = model.rollout_buffer
            fields = buffer.observations, buffer.action_masks, buffer.rewards, buffer.values
            kept.extend((field[:7], field[:7].copy()) for field in fields)

    train(on_step=on_step, steps=1024)
    assert len(kept) == 32 and all(np.array_equal(*pair) for pair in kept)


def test_every_value_is_asked_for_under_the_true_mask():
    simulator, asked = Simulator("needle-mini"), []

    class Checking(Noisy):
        def forward(self, observations, masks):
            asked.append(len(masks))
            is_validating = len(masks) == 1  # where it keeps out of repeats
            assert is_validating or np.array_equal(masks, simulator.masks(observations.numpy()))
            return super().forward(observations, masks)

    cut = {"env.bootstrap": True, "env.max_episode_steps": 3, "env.prune": False}
    early = {"env.openings": 0.25, "env.opening_moves": 2, "env.observation": "cards"}
    early["validation.deals"] = 1
    train(network=Checking, settings=cut | early, steps=128)
    assert {4, 12} <= {*asked}  # the games that were cut, a batch at a time


def test_bfloat16_and_autocast_train_and_play():
    run = train(network=lambda *_: CardGraph("needle-mini", 1).bfloat16())
    assert train(resume=True, steps=640, network=run.network).curve[-1].steps == 640
    with torch.autocast("cpu"):
        train("cast", network=Noisy)
        assert evaluate(CardGraph.load("needle-mini"), "needle-mini", deals="1-20").wins > 15
    assert evaluate(CardGraph.load("needle-mini").bfloat16(), "needle-mini", deals="1-20").wins > 15


def test_a_loaded_module_keeps_what_its_file_said():
    run = train(settings={"env.prune": False, "env.reward": "win"})
    module, options = CardGraph.load("needle-mini", "run"), {"deals": "1-5", "name": "it"}
    assert evaluate(module, "needle-mini", **options) == evaluate("run", "needle-mini", **options)
    module.save("again.safetensors")
    assert read_any_weights(Path("again.safetensors")).header == read_any_weights(run.best).header
    module.prune = True
    module.save("again.safetensors")
    assert evaluate(module, "needle-mini", **options).prune
    assert evaluate("again.safetensors", "needle-mini", **options).prune


def inputs_of(game):
    simulator = Simulator(game)
    positions = simulator.deal([1, 2])
    return torch.tensor(simulator.observe(positions, "features")), torch.tensor(
        simulator.masks(positions)
    )


def test_a_weight_changed_before_backward_is_torchs_error():
    network = CardGraph("needle", 1)
    values = network(*inputs_of("needle"))[1]
    with torch.no_grad():
        network.value.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        values.sum().backward()


def test_the_compiled_copy_has_the_modules_second_derivative():
    network, results = CardGraph("needle", 1), []
    observations, masks = inputs_of("needle")
    for network.compiled in True, False:
        assert is_compiled(network, observations, masks) == network.compiled
        logits, values = network(observations, masks)
        [first] = torch.autograd.grad(
            logits[masks].sum() + values.sum(), network.rounds, create_graph=True
        )
        results += torch.autograd.grad(first.square().sum(), network.embedding)
    assert results[1].any() and torch.allclose(*results, atol=1e-5)


@pytest.mark.parametrize("saved", ["now", "by 0.2.0"])
def test_a_model_that_a_callback_saved_loads(saved):
    if saved == "now":
        train(
            game="needle",
            on_step=lambda model: model.save("model.zip"),
            steps=128,
            settings={"network.rounds": 1},
        )
    model = MaskablePPO.load(
        "model.zip" if saved == "now" else DATA / "releases/2/callback-model.zip"
    )
    assert "illegal_move" not in evaluate(model, "needle", deals="1-3").losses


def test_a_tensor_seeds_a_vector_env_as_its_number_does():
    envs = SolitaireVectorEnv("needle", 3)
    assert np.array_equal(envs.reset(seed=torch.tensor(9))[0], envs.reset(seed=9)[0])
