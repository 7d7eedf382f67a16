import importlib
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common.callbacks import ConvertCallback

import solitaire_agents
from solitaire_agents import evaluate, load_agent
from solitaire_agents.files import locked
from solitaire_agents.networks.loading import read_any_weights, read_weights
from solitaire_agents.networks.weights import PRETRAINED, read_arrays, write_arrays
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.recipes.recipe import (
    CONFIGS,
    EnvSection,
    Recipe,
    read_recipe,
    read_stages,
    shipped_agents,
)
from solitaire_agents.training.records import Records
from solitaire_agents.training.runs import validation
from solitaire_agents.training.runs.run import Checkpoint, Run, read_curve
from solitaire_agents.training.tasks.curriculum import CurriculumVecEnv
from solitaire_agents.training.trainer import Trainer
from solitaire_agents.training.workers.team import Team
from solitaire_agents.training.workers.users_code import UsersCode
from solitaire_env.games import GAMES
from support import COMMAND, DATA, ROOT, assert_refused, cli, signal_when, weights_in

NEEDLE = GAMES["needle"]
TINY = """workers = 1
checkpoint_seconds = 0.05
[env]
num_envs = 32
[network]
rounds = 1
[ppo]
n_steps = 8
batch_size = 128
sample_share = 1.0
[validation]
times = 2
deals = 20
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.toml").write_text(TINY)


def train(*flags, game="needle", out="run"):
    return cli("train", game, "--config", "tiny.toml", "--out", out, *flags)


def weights(out):
    return weights_in(f"{out}/latest.safetensors")


def restored(run, **changes):
    learner = Learner(run.recipe.changed(changes), Team(), UsersCode())
    records = Records(run, learner)
    records.restore()
    return learner, records


def checkpoint(tmp_path):
    return read_arrays(tmp_path / "run/checkpoint.safetensors", Checkpoint)


def test_a_run_leaves_its_files_and_can_be_evaluated(game, tmp_path):
    assert train("--steps", 512, "--seed", 4, game=game).code == 0
    run = Run(tmp_path / "run")
    assert run.recipe == read_recipe("tiny.toml").changed(
        {
            "game": game,
            "steps": 512,
            "seed": 4,
            "ppo.gae_lambda": 0.9,
            "env.give_up": 0.25,
            "teacher": None if game == "needle" else {"share": 0.05},
        }
    )
    assert (run.folder / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert b"validation/win_rate" in next(run.folder.glob("tensorboard/events*")).read_bytes()
    assert [point.steps for point in read_curve(run.folder / "curve.csv")] == [256, 512]
    assert evaluate("run", game, deals="10001-10020").prune


@pytest.mark.parametrize(
    ("wins", "best"),
    [
        ([10, 60, 58], 768),  # within luck of each other
        ([10, 60, 30], 512),
        ([60, 55, 50], 256),  # no step is clearly down, but the two together are
    ],
)
def test_the_best_weights_are_the_last_unless_earlier_ones_are_clearly_better(
    wins, best, monkeypatch
):
    counts = iter([*wins, 30, 60])
    monkeypatch.setattr(Learner, "validate", lambda *_: np.arange(100)[None] < next(counts))
    assert train("--steps", 768, "--set", "validation.times=3").code == 0
    kept = read_weights(NEEDLE, "run")
    assert kept.header.steps == best
    assert np.array_equal(weights_in("run/best.safetensors"), weights("run")) == (best == 768)
    for steps, best in (1024, 256 + 256 * wins.index(60)), (1280, 1280):
        assert cli("train", "needle", "--out", "run", "--resume", "--steps", steps).code == 0
        assert read_weights(NEEDLE, "run").header.steps == best


def test_the_best_weights_of_an_older_run_outlast_a_collapse(monkeypatch):
    run = Run(shutil.copytree(DATA / "releases/3/needle-mini", Path("run")))
    header, arrays = read_arrays(run.checkpoint, Checkpoint)
    header.curve[-1].validation_win_rate, header.curve[-1].validation_deals = 0.9, 100
    write_arrays(run.checkpoint, header, arrays)
    before = weights_in(run.best)
    monkeypatch.setattr(Learner, "validate", lambda *_: np.zeros((1, 100), bool))
    solitaire_agents.train("needle-mini", "run", resume=True, steps=256)
    assert np.array_equal(weights_in(run.best), before)


def test_the_training_win_rate_is_of_the_games_since_the_last_point():
    ended = {}

    def note(local, _):
        span = (local["self"].num_timesteps - 1) // 1024
        for info, is_done in zip(local["infos"], local["dones"], strict=True):
            ended.setdefault(span, []).extend([info["is_success"]] if is_done else [])
        return True

    settings = {"validation.times": 4, "validation.deals": 1, "env.give_up": 0}
    callback = ConvertCallback(note)
    options = {"config": "tiny.toml", "settings": settings, "steps": 4096, "callback": callback}
    curve = solitaire_agents.train("needle-mini", "run", **options).curve
    expected = [round(np.mean(wins), 4) if wins else None for wins in ended.values()]
    assert [point.training_win_rate for point in curve] == expected and any(expected)
    assert train("--steps", 256, out="young").code == 0
    assert read_curve(Path("young/curve.csv"))[0].training_win_rate is None


@pytest.mark.filterwarnings("ignore:env.deals has")
def test_weights_know_the_deals_that_they_were_trained_on(tmp_path):
    train("--steps", 256, "--set", 'env.deals="1-600"', game="needle-mini", out="a")
    train("--steps", 256, "--set", "env.deals=5", "--init", "a", game="needle-mini", out="b")
    module = solitaire_agents.CardGraph.load("needle-mini", "b")
    module.save("copy.safetensors")
    for agent in "b", module, "copy.safetensors":
        assert evaluate(agent, "needle-mini", deals=[600, 601, 10**6]).trained_on == 2
    assert evaluate("a", "needle-mini", deals=[10001]).trained_on is None
    done = cli("eval", "needle-mini", "--agent", "b", "--deals", "1-1000", "--json", "mine.json")
    assert "trained on 600 of" in done.out and "trained on 600" in cli("compare", "mine.json").out
    shutil.copy(DATA / "releases/3/entry.toml", "mine.toml")
    assert_refused(cli("check-entry", "mine.toml"), "trained on 600")


@pytest.mark.parametrize("config", [path.stem for path in CONFIGS.glob("*.toml")])
def test_no_shipped_recipe_overrides_the_automatic_lambda(config):
    assert read_recipe(config).ppo.gae_lambda == "auto"


def test_resume_starts_a_run_if_there_is_none_so_a_job_restarts_by_its_own_command(monkeypatch):
    flags = ("--steps", 256, "--seed", 3, "--set", "ppo.gamma=0.9")
    with monkeypatch.context() as patch:
        patch.setattr("os._exit", sys.exit)
        patch.setattr(Learner, "__init__", lambda *_: signal.default_int_handler(0, None))
        hint = train(*flags).err.split("solitaire-env ")[1].splitlines()[0]
    for _ in range(2):
        assert cli(*shlex.split(hint)).code == 0
    assert train(*flags, out="unbroken").code == 0
    assert np.array_equal(weights("run"), weights("unbroken"))
    Path("notes").mkdir(), Path("notes/a.txt").touch()
    assert_refused(train("--resume", out="notes"), "notes is not empty: choose")


@pytest.mark.parametrize(
    ("game", "steps", "least"),
    # Random play wins 25% and 16% of these.
    [("needle-mini", 20_000, 0.7), ("simple-simon-mini", 20_000, 0.7)],
)
def test_training_learns_and_reports_the_weights_that_it_saved(game, steps, least):
    settings = {"network.rounds": 2, "validation.times": 1, "validation.deals": 200}
    run = solitaire_agents.train(game, "run", settings=settings, steps=steps)
    rate = evaluate("run", game, deals="10001-10200").win_rate
    assert rate == run.curve[-1].validation_win_rate > least


def test_the_seed_decides_the_weights():
    for out, seed in ("a", 1), ("b", 1), ("c", 2):
        train("--steps", 768, "--seed", seed, out=out)
    assert np.array_equal(weights("a"), weights("b"))
    assert not np.array_equal(weights("a"), weights("c"))


def test_a_run_is_never_overwritten(tmp_path):
    train("--steps", 256)
    before = weights("run")
    assert_refused(train("--steps", 256), "--resume")
    assert_refused(train("--resume", "--seed", 9), "change: seed")
    assert_refused(train("--resume", game="simple-simon"), "is of needle")
    with locked(tmp_path / "run/.lock", ""):
        assert_refused(train("--resume", "--steps", 999), "another process")
    assert train("--resume").code == 0
    assert np.array_equal(weights("run"), before)


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
@pytest.mark.slow
def test_a_stopped_run_goes_on(tmp_path, number, code):
    started = ("train", "needle", "--config", "tiny.toml", "--out", "run", "--minutes", 9)
    assert (
        signal_when((tmp_path / "run/checkpoint.safetensors").exists, number, *started).code == code
    )
    steps = checkpoint(tmp_path)[0].steps
    assert cli("train", "needle", "--out", "run", "--resume", "--steps", 1).code == 0
    assert evaluate("run", "needle", deals=[10001]).prune
    assert cli("train", "needle", "--out", "run", "--resume", "--steps", steps + 512).code == 0
    header, arrays = checkpoint(tmp_path)
    assert header.steps == steps + 512
    assert arrays["optimizer/graph.rounds/step"] == header.steps // 128


def test_resuming_keeps_the_optimizer_and_the_schedule_and_draws_new_deals(tmp_path, monkeypatch):
    deals, step_wait = [], CurriculumVecEnv.step_wait

    def noting_deals(env):
        result = step_wait(env)
        deals[-1] |= {info["deal"] for info in result[3]}
        return result

    monkeypatch.setattr(CurriculumVecEnv, "step_wait", noting_deals)
    deals.append(set())
    train("--steps", 768)
    run = Run(tmp_path / "run")
    saved = run.checkpoint.read_bytes()
    learner, records = restored(run, steps=1024)
    records.save(records.restored_cost)
    assert run.checkpoint.read_bytes() == saved
    deals.append(set())
    Trainer(learner, records).train()
    assert learner.model.policy.optimizer.param_groups[0]["lr"] == pytest.approx(7e-3 * 0.25 / 0.9)
    assert deals[1] and not deals[0] & deals[1]


def test_training_can_start_from_the_pretrained_agent():
    briefly = ("--steps", 1, "--set", "validation.deals=10")
    assert cli("train", "needle", "--init", "pretrained", *briefly).code == 0
    assert evaluate("runs/needle", "needle", deals="11001-11100").win_rate > 0.9


def test_a_deepened_agent_starts_out_as_it_was_and_its_new_rounds_learn(tmp_path):
    Path("tiny.toml").write_text(
        f"deepen = 2\n{TINY}".replace("[ppo]", "[ppo]\nlearning_rate = 1e-5")
    )
    assert_refused(train("--steps", 256), "deepen.*--init")
    assert train("--steps", 256, "--init", "pretrained").code == 0
    env = CurriculumVecEnv(NEEDLE, EnvSection(num_envs=20))
    env.seed(0)
    shown = env.reset(), env.action_masks()
    old, new = (load_agent("needle", source) for source in ("pretrained", "run"))
    before, after = (
        read_weights(NEEDLE, one).arrays["graph.round_bias"] for one in ("pretrained", "run")
    )
    assert len(after) == len(before) + 2
    assert new.score(*shown)[1].values == pytest.approx(old.score(*shown)[1].values, abs=0.2)
    assert after[-2:].any(axis=1).all()
    assert train("--resume", "--init", "pretrained", "--steps", 512).code == 0


def test_weights_record_the_training_of_those_that_they_started_from():
    train("--steps", 256, out="a")
    train("--steps", 512, "--init", "a/latest.safetensors", out="b")
    train("--steps", 256, "--init", "b/latest.safetensors", out="c")
    assert cli("train", "needle", "--out", "c", "--resume", "--steps", 512).code == 0
    a, b, c = (read_weights(NEEDLE, f"{out}/latest.safetensors").header for out in "abc")
    assert (c.earlier_steps, c.steps) == (768, 512)
    assert c.earlier_seconds == pytest.approx(a.seconds + b.seconds)
    assert c.earlier_cpu_seconds == pytest.approx(a.cpu_seconds + b.cpu_seconds) and a.cpu_seconds


@pytest.mark.parametrize(
    ("game", "minutes"), [("simple-simon", 349), ("needle", 50), ("klondike", 573), ("spider", 393)]
)
def test_what_an_agent_cost_counts_every_worker(game, minutes):
    assert round(read_weights(GAMES[game], "pretrained").header.total_training()[2] / 60) == minutes
    assert f"{minutes} CPU min" in (ROOT / "leaderboard" / game / "pretrained.toml").read_text()


def test_the_stock_mlp_plays_the_same_without_torch(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY.replace("rounds = 1", 'kind = "mlp"\nrounds = 2'))
    assert train("--steps", 256).code == 0
    run = Run(tmp_path / "run")
    model = restored(run)[0].model
    observations, masks = model.get_env().reset(), model.get_env().action_masks()
    moves, scores = load_agent("needle", run.latest).score(observations, masks)
    expected = model.predict(observations, action_masks=masks, deterministic=True)[0]
    assert moves.actions[range(32), scores.logits.argmax(axis=1)].tolist() == expected.tolist()
    values = model.policy.predict_values(torch.from_numpy(observations)).detach().flatten()
    assert scores.values == pytest.approx(values.numpy(), abs=1e-4)


def test_the_shipped_recipes_are_valid_and_there_is_one_set_of_defaults():
    assert len([read_recipe(path) for path in CONFIGS.glob("*.toml")]) >= 6
    Path("one.toml").write_text("minutes = 3\n[ppo]\ngamma = 0.9")
    assert read_recipe("one.toml") == read_recipe("3min").changed({"ppo.gamma": 0.9})
    assert read_recipe("3min") == Recipe(minutes=3.0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[ppo]\nlearning_rat = 1", "unknown key ppo.learning_rat"),
        ("[ppo]\ngamma = 2", "ppo.gamma = 2"),
        ("workers = 100000", "toml: workers = 100000: it must be at most 256, or 'auto'$"),
        ("[ppo]\ngae_lambda = 2", "toml: ppo.gae_lambda = 2: it must be at most 1, or 'auto'$"),
        (
            "[env]\nhead_start = 'a'",
            "toml: env.head_start = 'a': it must be a whole number, or a list$",
        ),
        ("[ppo]\nlearning_rate = nan", "ppo.learning_rate = nan"),
        ("[ppo]\nbatch_size = 100", "must divide"),
        ("[network]\nwidth = 24", "network.width = 24"),
        ("[env]\nprune = 'yes'", "env.prune = 'yes'"),
        ("[env]\nobservation = 'grid'", "needs env.observation"),
        ("steps = 5\nminutes = 1", "not both"),
        ("seed = 1\nSeed = 2", "unknown key Seed"),
        ("game = 'simple-simon'", "is for simple-simon"),
        ("device = 'cuda:93'", "device = 'cuda:93', but torch finds"),
        ("[env]\nnum_envs = 1000000000", "env.num_envs"),
        ("[network]\nrounds = 64\nwidth = 4096", "network.rounds"),
        (f"[env]\nmax_episode_steps = {2**70}", "env.max_episode_steps"),
        ("[env]\nhead_start = 52", "head_start must be"),
        ("[env]\ndeals = 'nowhere.csv'", "cannot find the deals"),
        ("[env]\nboards = ['nowhere.txt']", "nowhere.txt: No such file"),
        ("[env]\nreward = 'custom'", "pass reward="),
        ("[ppo]\nlearning_rate = 4e3", "diverged.*learning_rate = 4000"),
        ("", "is empty"),
        ("format_version = 2", "format_version 2"),
        ("steps =", "not valid TOML.*line 1|not valid TOML.*end of doc"),
    ],
)
def test_a_bad_recipe_is_named_and_makes_no_folder(tmp_path, text, message):
    (tmp_path / "tiny.toml").write_text(text)
    assert_refused(train(), message)
    assert not (tmp_path / "run").exists()


@given(
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\n\n\t"]),
    st.sampled_from([" ", "\t", "\u00a0"]),
    st.sampled_from([str.lower, str.upper]),
)
def test_recipes_as_people_save_them(tmp_path, encoding, newline, space, case):
    text = case(TINY).replace("\n", newline).replace(" ", space)
    (tmp_path / "saved.toml").write_bytes(text.encode(encoding))
    assert read_recipe("saved.toml") == read_recipe("tiny.toml")


def damaged(change):
    def write(path):
        header, arrays = read_weights(NEEDLE, "pretrained")
        text = change(header.model_dump_json(), arrays) or header.model_dump_json()
        safetensors.numpy.save_file(arrays, path, {"solitaire_env": text})

    return write


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (
            lambda path: path.write_bytes((PRETRAINED / "needle.safetensors").read_bytes()[:-9]),
            "truncated",
        ),
        (lambda path: torch.save({}, path), "not a weights file"),
        (lambda path: path.touch(), "not a weights file"),
        (lambda path: path.mkdir(), "not a run"),
        (lambda path: safetensors.numpy.save_file({"a": np.zeros(1)}, path), "did not write"),
        (
            lambda path: shutil.copy(PRETRAINED / "simple-simon.safetensors", path),
            "on simple-simon",
        ),
        (damaged(lambda text, _: text.replace('version":1', 'version":2')), "format_version 2"),
        (damaged(lambda text, _: text.replace('"width":32', '"width":64')), "should be float32"),
        (damaged(lambda _, arrays: arrays["graph.move"].fill(np.nan)), "not finite"),
    ],
)
def test_bad_weights_are_named(tmp_path, write, message):
    write(tmp_path / "weights")
    assert_refused(cli("eval", "needle", "--agent", "weights"), message)


def test_a_run_whose_checkpoint_is_gone_keeps_its_weights():
    train("--steps", 256)
    before = weights("run")
    Path("run/checkpoint.safetensors").unlink()
    assert_refused(train("--resume", "--steps", 512), "--init run")
    assert np.array_equal(weights("run"), before)


def test_a_diverged_run_keeps_its_last_good_files():
    train("--steps", 256)
    before, config = weights("run"), Path("run/config.toml")
    config.write_text(config.read_text().replace("learning_rate = 0.007", "learning_rate = 4e3"))
    assert_refused(cli("train", "needle", "--out", "run", "--resume", "--steps", 9999), "diverged")
    assert np.array_equal(weights("run"), before)


def signalling(number, *at_steps):
    def on_step(local, _):
        if local["self"].num_timesteps in at_steps:
            assert signal.getsignal(number) != signal.SIG_DFL
            signal.raise_signal(number)
        return True

    return {"config": "tiny.toml", "steps": 1024, "callback": ConvertCallback(on_step)}


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU"])
def test_a_signal_saves_the_steps_so_far(tmp_path, name):
    number = getattr(signal, name)
    previous = signal.signal(number, signal.SIG_DFL)
    with pytest.raises(SystemExit, match=str(128 + number)):
        solitaire_agents.train("needle", "run", **signalling(number, 288))
    signal.signal(number, previous)
    assert checkpoint(tmp_path)[0].steps == read_weights(NEEDLE, "run").header.steps == 512


def test_a_second_signal_does_not_wait_for_the_update(tmp_path):
    with pytest.raises(SystemExit, match="143"):
        solitaire_agents.train("needle", "run", **signalling(signal.SIGTERM, 288, 320))
    assert checkpoint(tmp_path)[0].steps == 256


def test_a_schedulers_signal_is_left_to_a_program_that_handles_it(tmp_path):
    heard = []
    previous = signal.signal(signal.SIGUSR1, lambda *_: heard.append(1))
    solitaire_agents.train("needle", "run", **signalling(signal.SIGUSR1, 288))
    signal.signal(signal.SIGUSR1, previous)
    assert heard == [1] and checkpoint(tmp_path)[0].steps == 1024


@pytest.mark.slow
def test_training_outlives_its_outputs(tmp_path):
    flags = ["train", "needle", "--config", "tiny.toml", "--out", "run", "--steps", "512"]
    with subprocess.Popen(
        [*COMMAND, *flags], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as child:
        child.stdout.close()
    assert checkpoint(tmp_path)[0].steps == 512


def test_the_files_agree_after_a_kill_between_two_of_them(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Records, "_publish", lambda *_: signal.default_int_handler(0, None))
        solitaire_agents.train("needle", "run", config="tiny.toml", steps=256)
    assert not Path("run/best.safetensors").exists()
    assert train("--resume").code == 0
    assert (
        read_weights(NEEDLE, "run").header.steps
        == read_curve(Path("run/curve.csv"))[-1].steps
        == 256
    )


def test_a_side_file_never_ends_a_run(tmp_path):
    train("--steps", 256)
    Path("run/curve.csv").unlink()
    Path("run/curve.csv").mkdir()  # as unwritable as a file that is open in a spreadsheet
    with pytest.warns(UserWarning, match=r"curve\.csv"):
        assert train("--resume", "--steps", 512).code == 0
    assert checkpoint(tmp_path)[0].steps == 512


@pytest.mark.parametrize("budget", [30, 180, 1200])
@pytest.mark.parametrize("seconds_per_deal", [0.003, 0.03])
def test_validation_takes_about_a_tenth_of_any_time_budget(budget, seconds_per_deal):
    allowance, spent = validation.ValidationBudget(500, 1, 0), 0
    for tenth in range(1, 11):
        now = budget * tenth / 10
        if deals := allowance.deals(now, int(60 * now / seconds_per_deal), is_last=tenth == 10):
            allowance.spend(deals * seconds_per_deal, deals)
            spent += deals * seconds_per_deal
    assert deals >= 20 and spent <= budget / 10


@pytest.mark.slow
def test_every_shipped_agent_can_be_remade_stage_by_stage(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    script = importlib.import_module("remake_agent")
    names = {path.stem for path in PRETRAINED.glob("*.safetensors")}
    assert set(shipped_agents()) == names | {"thoughtful"}
    for name in names:
        recipes = [stage.recipe for stage in read_stages(name)]
        assert all(recipe.steps for recipe in recipes), name
        assert [read_recipe(stage.name) for stage in read_stages(name)] == recipes
        shipped = read_any_weights(PRETRAINED / f"{name}.safetensors").header
        rounds = recipes[0].network.rounds + sum(recipe.deepen for recipe in recipes)
        assert (rounds, recipes[-1].steps) == pytest.approx(
            (shipped.network.rounds, shipped.steps), rel=0.03
        ), name
    made = read_weights(NEEDLE, script.remake("needle", Path("remade"), steps=64)).header
    assert made.network == read_weights(NEEDLE, "pretrained").header.network
    assert made.total_training()[0] == 2 * made.steps
    assert [path.name for path in Path("remade").iterdir()] == ["trial-64"]
