"""The benchmark of methods: its tasks, its folder, its comparison and its entries."""

import copy
import json
import pickle
import runpy
import shutil
import signal
import sys

import gymnasium as gym
import numpy as np
import pytest

from solitaire_agents import Evaluation, benchmark, compare, evaluate
from solitaire_agents.evaluation import method_runs
from solitaire_agents.methods import planning
from solitaire_env.deals import DEAL_SETS
from support import ROOT, assert_refused, cli, signal_when

TRIAL = {"games": ["needle-mini"], "seeds": 1, "steps": 1000, "deals": 20, "progress": False}
TRAIN = DEAL_SETS["train"].start


def first(observations, masks):
    return masks.argmax(axis=1)


def last(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def trial(use, out="run", **options):
    """A benchmark whose method calls `use(task)`, and returns that or else a policy."""
    return benchmark(lambda task, seed: use(task) or first, out, **TRIAL | options)


def single(env, steps=6):
    env.reset(seed=0)
    for _ in range(steps):
        env.step(0)


def vector(envs):
    envs.reset(seed=0)
    for _ in range(3):
        envs.step(np.zeros(2, int))
    envs.close()


def stock(envs):
    envs.reset()
    for _ in range(3):
        envs.step(np.zeros(2, int))


def simulate(simulator):
    positions = simulator.deal(range(TRAIN, TRAIN + 6))
    simulator.step(positions, simulator.masks(positions).argmax(axis=1))


@pytest.mark.parametrize(
    "six_steps",
    [
        lambda task: single(task.make()),
        lambda task: single(task.make(observation="moves").unwrapped),
        lambda task: single(gym.make(task.make().spec)),
        lambda task: single(copy.deepcopy(task.make())),
        lambda task: single(pickle.loads(pickle.dumps(task)).make()),
        lambda task: vector(task.make_vec(2)),
        lambda task: vector(task.make_vec(2, num_threads=2, autoreset_mode="SameStep").unwrapped),
        lambda task: vector(gym.vector.SyncVectorEnv([task.make] * 2)),
        lambda task: vector(gym.vector.AsyncVectorEnv([task.make] * 2, context="spawn")),
        lambda task: stock(task.vec_env(2)),
        lambda task: simulate(task.simulator()),
        lambda task: task.spend(6),
    ],
)
def test_steps_are_counted_on_every_way_to_get_an_env(six_steps, scratch):
    def use(task):
        six_steps(task)
        assert task.spent == 6

    assert trial(use).steps == 6


def test_a_run_may_go_five_percent_over_and_no_further(scratch):
    assert trial(lambda task: single(task.make(), 1050)).steps == 1050
    with pytest.raises(ValueError, match="1,051 steps, which is more than 5% over 1,000"):
        trial(lambda task: single(task.make(), 2000), "over")
    assert not list(scratch.glob("over/*.xz"))


def test_a_method_cannot_catch_its_way_past_the_budget(scratch):
    def use(task):
        with pytest.raises(ValueError, match="over its budget"):
            task.spend(2000)

    with pytest.raises(ValueError, match="over its budget"):
        trial(use)
    with pytest.raises(ValueError, match="from 0 to"):
        trial(lambda task: task.spend(-1))


def test_a_search_while_playing_is_no_learning(scratch):
    def use(task):
        simulator = task.simulator()

        def policy(observations, masks):
            simulator.step(observations, first(observations, masks))
            return first(observations, masks)

        return policy

    assert trial(use, steps=1).steps == 0


def test_a_task_draws_only_train_deals(scratch):
    def use(task):
        assert task.make_vec(500).reset(seed=0)[1]["deal"].min() >= TRAIN
        assert task.make(deals=3).reset(seed=0)[1]["deal"] >= TRAIN
        assert task.make(deals=iter([TRAIN + 5])).reset()[1]["deal"] == TRAIN + 5

    assert [one["deal"] for one in trial(use).runs[0].games] == list(range(10001, 10021))
    final = trial(use, "final", final=True)
    assert [one["deal"] for one in final.runs[0].games] == list(range(1, 21))


def state_of_a_test_deal():
    env = gym.make("NeedleMini-v0").unwrapped
    env.reset(options={"deal": 1})
    return env.get_state()


def reset_to_a_test_deal(envs):
    envs.set_options({"deal": 1})
    envs.reset()


@pytest.mark.parametrize(
    "use",
    [
        lambda task: task.make(deals="test"),
        lambda task: task.make_vec(2, deals=[TRAIN, 10001]),
        lambda task: task.make_vec(2, deals=range(TRAIN, 0, -7)),
        lambda task: task.vec_env(2, deals="validation"),
        lambda task: task.make().reset(options={"deal": 1}),
        lambda task: task.make_vec(2).reset(options={"deal": [TRAIN, 1]}),
        lambda task: reset_to_a_test_deal(task.vec_env(2)),
        lambda task: task.make().unwrapped.set_state(state_of_a_test_deal()),
        lambda task: task.simulator().deal(iter([1])),
    ],
)
def test_no_task_plays_a_test_or_validation_deal(use, scratch):
    with pytest.raises(ValueError, match="only train deals"):
        trial(use)


BOARD = state_of_a_test_deal()["board"]


def started(env):
    env.reset()
    return env.unwrapped


@pytest.mark.parametrize(
    "use",
    [
        lambda task: task.make(observation="features"),
        lambda task: task.make_vec(2, observation="moves"),
        lambda task: task.vec_env(2, reward="shaped"),
        lambda task: task.make(head_start=[0, 1]),
        lambda task: task.make_vec(2, boards=[BOARD]),
        lambda task: task.make().reset(options={"board": BOARD}),
        lambda task: task.make_vec(2).reset(options={"board": BOARD}),
        lambda task: started(task.make()).get_state(),
        lambda task: started(task.make()).set_state(state_of_a_test_deal() | {"deal": -1}),
        lambda task: started(task.make()).position(),
        lambda task: started(task.make()).board(),
        lambda task: started(task.make_vec(2)).positions(),
        lambda task: task.simulator(),
    ],
)
def test_the_plain_track_gives_no_help(use, scratch):
    def learn(task, seed):
        use(task)
        return "random"

    benchmark(learn, "open", **TRIAL)
    with pytest.raises(ValueError, match="the plain track does not allow"):
        benchmark(learn, "plain", track="plain", **TRIAL)


def test_the_plain_track_takes_its_options_and_only_policies_that_read_those(scratch):
    def use(task):
        single(task.make(observation="grid", reward="win", prune=True, head_start=0))

    assert trial(use, track="plain").runs[0].observation == "grid"
    with pytest.raises(ValueError, match="a policy that reads 'features'"):
        trial(lambda task: "heuristic", "other", track="plain")


def test_a_policy_plays_under_the_options_of_the_envs_unless_it_has_its_own(scratch):
    def own(observations, masks):
        return first(observations, masks)

    own.observation = "grid"

    def with_envs(policy, *observations):
        def use(task):
            for observation in observations:
                task.make(observation=observation, prune=True)
            return policy

        return trial(use, f"{policy.__name__}-{len(observations)}").runs[0]

    result = with_envs(first, "moves")
    alone = evaluate(first, "needle-mini", deals="10001-10020", observation="moves", prune=True)
    assert (result.observation, result.prune, result.games) == ("moves", True, alone.games)
    assert with_envs(own, "moves", "cards").observation == "grid"
    with pytest.raises(ValueError, match="several values of 'observation'"):
        with_envs(first, "moves", "cards")


def test_the_score_is_the_mean_of_ordinary_results(scratch):
    games = ["needle-mini", "simple-simon-mini"]
    report = benchmark(lambda task, seed: "random", "run", **TRIAL | {"games": games, "seeds": 3})
    results = [Evaluation.load(path) for path in scratch.glob("run/*.json.xz")]
    assert sorted((one.game, one.seed) for one in results) == [
        (game, seed) for game in games for seed in range(3)
    ]
    assert report.score == pytest.approx(np.mean([one.win_rate for one in results]))
    assert 0 < report.ci95[0] < report.score < report.ci95[1] < 1
    assert all(one.training.cpu_seconds >= 0 and one.agent == "run" for one in results)


@pytest.mark.parametrize("stop", [KeyboardInterrupt, ZeroDivisionError])
def test_a_stop_loses_only_the_unfinished_run(stop, scratch):
    calls = []

    def learn(task, seed):
        calls.append(seed)
        if calls == [0, 1]:
            raise stop
        return "random"

    options = TRIAL | {"seeds": 3, "name": "mine"}
    with pytest.raises(stop):
        benchmark(learn, "run", **options)
    assert_refused(cli("compare", "run"), "lacks 2 of its 3 runs")
    report = benchmark(learn, "run", **options)
    assert calls == [0, 1, 1, 2]
    assert np.array_equal(report.wins(), benchmark(learn, "unbroken", **options).wins())


MINE = """
import pathlib, time

def learn(task, seed):
    with open("calls", "a") as calls:
        calls.write(str(seed))
    while pathlib.Path("calls").read_text() == "01":
        time.sleep(0.1)
    return "random"
"""
COMMAND = "benchmark", "mine:learn", "--out", "run", "--games", "needle-mini", "--deals", 9


@pytest.fixture
def mine(scratch, monkeypatch):
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    (scratch / "mine.py").write_text(MINE)
    (scratch / "calls").touch()
    return scratch / "mine.py"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_command_goes_on_after_a_signal(number, mine, scratch):
    stopped = signal_when(lambda: (scratch / "calls").read_text() == "01", number, *COMMAND)
    assert stopped.code and "Run 2 of 3" in stopped.err and "Traceback" not in stopped.err
    done = cli(*COMMAND)
    assert done.code == 0 and "Score" in done.out and "a trial" in done.out
    assert (scratch / "calls").read_text() == "0112"


def test_a_folder_never_passes_one_methods_runs_for_anothers(scratch, monkeypatch):
    trial(lambda task: None, seeds=2)
    for change in {"steps": 5}, {"track": "plain"}, {"final": True}, {"name": "other"}:
        with pytest.raises(ValueError, match=f"holds a benchmark with {next(iter(change))}"):
            trial(lambda task: None, seeds=2, **change)
    with pytest.raises(ValueError, match="holds a benchmark with learn"):
        benchmark(first, "run", **TRIAL | {"seeds": 2})

    monkeypatch.setattr("solitaire_agents.methods.running.checksum_of_code", lambda learn: 1)
    with pytest.raises(ValueError, match="finished runs of another version of your code"):
        trial(lambda task: None, seeds=2)
    (scratch / "run/needle-mini-1.json.xz").unlink()
    assert "2 versions of its code" in str(trial(lambda task: None, seeds=2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": "closed"}, "track must be one of"),
        ({"games": ["neddle"]}, "neddle"),
        ({"games": [{"base": "needle", "reserve_limit": 9}]}, "shipped games"),
        ({"games": []}, "games"),
        ({"seeds": [1, 1]}, "only once"),
        ({"steps": 0}, "steps"),
        ({"deals": 2001}, "at most 2000"),
        ({"name": ""}, "name"),
    ],
)
def test_a_bad_argument_is_named_before_anything_is_written(options, message, scratch):
    with pytest.raises(ValueError, match=message):
        trial(lambda task: None, **options)
    assert not list(scratch.iterdir())


def test_mistakes_at_the_command_line_get_one_message(mine, scratch):
    assert_refused(cli("benchmark", "mine:lean", "--out", "run"), "has no lean")
    assert_refused(cli("benchmark", "mine:learn", "--out", "."), "not empty")
    assert_refused(cli("benchmark", "mine:learn", "--out", "calls"), "calls")
    with pytest.raises(TypeError, match="must return the policy"):
        benchmark(lambda task, seed: None, "run", **TRIAL)


def test_compare_sets_folders_side_by_side(scratch):
    options = {"games": ["needle-mini", "simple-simon-mini"], "seeds": 2}
    one = trial(lambda task: first, "one", **options)
    other = trial(lambda task: last, "other", name="<b>|", **options)
    compared = compare(["one", other], against=["pretrained"])
    assert [method.mean for method in compared.methods[:2]] == [one.score, other.score]
    assert compared.differences[0].mean == one.score - other.score
    assert compared.differences[1].ci95[1] < 0

    for _ in range(2):  # the second writes over the first
        done = cli("compare", "one", "other", "--markdown", "t.md", "--plot", "t.png")
        assert done.code == 0 and "Simple Simon Mini" in done.out
    assert r"&lt;b>\|" in (scratch / "t.md").read_text() and (scratch / "t.png").stat().st_size
    trial(lambda task: first, "small")
    assert_refused(cli("compare", "one", "small"), "cannot be compared")
    assert_refused(cli("compare", "one", "one/needle-mini-0.json.xz"), "not both")
    assert_refused(cli("compare", "."), "not a folder of `benchmark`")


FACTS = 'name = "<i>Mine</i>"\nmethod = "It guesses."\nlink = "https://example.org"\n'


@pytest.fixture
def entry(scratch, monkeypatch):
    """An entry of a benchmark that has been shrunk."""
    for module in method_runs, planning:
        monkeypatch.setattr(module, "GAMES", ("needle-mini", "simple-simon-mini"))
        monkeypatch.setattr(module, "DEALS", 20)
    path = scratch / "leaderboard" / "methods" / "mine.toml"
    benchmark(lambda task, seed: "random", path.with_suffix(""), track="plain", final=True)
    path.write_text(FACTS)
    return path


def test_a_folder_and_its_facts_make_a_row_of_its_track(entry, scratch):
    assert "on the plain track, and every win replays" in cli("check-entry", entry).out
    assert_refused(cli("check-entry", entry.with_suffix("")), "mine.toml beside it")
    main = runpy.run_path(str(ROOT / "benchmarks" / "leaderboard.py"))["main"]
    main(scratch, check=False)
    main(scratch, check=True)
    page = (scratch / "docs/benchmark/methods.md").read_text()
    opened, plain = page.split("## The plain track")
    assert "Mine" in plain and "Mine" not in opened and "<i>" not in page
    entry.unlink()
    with pytest.raises(ValueError, match="belongs to no entry"):
        main(scratch, check=False)


@pytest.mark.parametrize(
    ("options", "message"), [({"final": True, "seeds": 2}, "a trial"), ({}, "not --final")]
)
def test_only_the_whole_final_benchmark_can_be_entered(options, message, entry):
    shutil.rmtree(entry.with_suffix(""))
    benchmark(lambda task, seed: "random", entry.with_suffix(""), **options)
    assert_refused(cli("check-entry", entry), message)


def with_a_false_win(result):
    games = [one | {"moves": one["moves"][:-1]} if one["won"] else one for one in result.games]
    return {"games": games}


def with_training(**changes):
    return lambda result: {"training": result.training.model_copy(update=changes)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_a_false_win, "is false"),
        (with_training(steps=1_050_001), "over the budget"),
        (
            with_training(options=[{"observation": "cards", "reward": "shaped", "prune": True}]),
            "plain",
        ),
        (lambda result: {"training": None}, "what its training cost"),
        (lambda result: {"seed": 1}, "the seed 1"),
        (lambda result: {"observation": "moves"}, "plain"),
        (lambda result: {"games": result.games[::-1]}, "not the first 20 of test"),
        (lambda result: {"trained_on": 3}, "trained on its deals"),
    ],
)
def test_an_entry_whose_run_is_not_what_it_says_is_refused(change, message, entry):
    path = entry.with_suffix("") / "needle-mini-0.json.xz"
    result = Evaluation.load(path)
    result.model_copy(update=change(result)).save(path)
    assert_refused(cli("check-entry", entry), message)


def test_a_result_says_how_it_was_made_and_keeps_no_secret(scratch, monkeypatch):
    command = ["/home/me/mine.py", "--api-key", "abc", "--token=abc", "--rate", "3"]
    monkeypatch.setattr(sys, "argv", command)
    evaluate(first, "needle-mini", deals="10001", observation="grid", seed=7).save("a.json")
    result = Evaluation.load("a.json")
    traced = result.provenance
    assert traced.command == ["mine.py", "--api-key", "***", "--token=***", "--rate", "3"]
    assert traced.versions["numpy"] == np.__version__ and "solitaire-env" in traced.versions
    assert (traced.rules["ranks"], traced.options["observation"], result.seed) == (4, "grid", 7)

    older = json.loads((scratch / "a.json").read_text())
    del older["provenance"]
    (scratch / "b.json").write_text(json.dumps(older))
    assert Evaluation.load("b.json").provenance is None and Evaluation.load("b.json") == result


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["ppo", "maskable_ppo", "row_scorer", "dqn", "own_train", "plain_maskable_ppo", "plain_piles"],
)
def test_each_baseline_spends_its_budget_on_its_track(name, scratch):
    learn = runpy.run_path(str(ROOT / "baselines" / f"{name}.py"))["learn"]
    track = "plain" if name.startswith("plain") else "open"
    report = benchmark(learn, "run", track=track, games="klondike", seeds=1, steps=8192, deals=5)
    steps = 8194 if name == "own_train" else 8192  # with the run that shows it its recipe
    assert report.steps == steps and "illegal_move" not in report.runs[0].losses
