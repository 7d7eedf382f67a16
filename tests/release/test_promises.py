"""Programs written against a release keep working, and what they stored still opens.

Each test runs over every release in tests/data/releases, whose `pins.json` says what it holds.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import probes
from own_networks import PerCard
from solitaire_agents import Evaluation, evaluate, train
from solitaire_agents.networks.loading import read_any_weights
from solitaire_agents.training.runs.run import Run
from support import DATA, cli

RELEASES = {
    path.parent.name: json.loads(path.read_text())
    for path in sorted(DATA.glob("releases/*/pins.json"))
}
ROUNDED = ("scores", "graph_outputs")  # the probes whose values are floats of a network
READ_FILES = (*ROUNDED, "greedy_games", "model_moves", "result_games", "puzzles")

every_release = pytest.mark.parametrize("release", RELEASES)


def every(key):
    """A test for each of a release's pins under this key."""
    cases = [(release, case) for release, pins in RELEASES.items() for case in pins[key]]
    names = [f"{release}-{name_of(case)}" for release, case in cases]
    return pytest.mark.parametrize(("release", "case"), cases, ids=names)


def name_of(case):
    if isinstance(case, list):
        probe, (subject, *_), _ = case
        return f"{probe}-{subject if isinstance(subject, str) else 'own-rules'}"
    return case["folder"] if isinstance(case, dict) else case


@pytest.fixture
def stored(release, tmp_path, monkeypatch):
    """A copy of the release's folder, as the current one."""
    monkeypatch.chdir(shutil.copytree(DATA / "releases" / release, tmp_path / "stored"))
    monkeypatch.delitem(sys.modules, "stored_policies", raising=False)


@every("calls")
def test_a_call_gives_what_it_gave(release, case, request):
    probe, arguments, value = case
    if probe == "model_moves" and np.__version__ < "2":
        pytest.skip("the model holds pickles of NumPy 2")
    if probe in READ_FILES:
        request.getfixturevalue("stored")
    expected = pytest.approx(value, abs=1e-4) if probe in ROUNDED else value
    assert getattr(probes, probe)(*arguments) == expected


@every_release
def test_every_public_name_takes_what_it_took(release):
    names = probes.public_names()
    for name, old in RELEASES[release]["names"].items():
        new = names[name]
        positional = [one for one in old if one[1] == "POSITIONAL_OR_KEYWORD"]
        assert new[: len(positional)] == positional, name
        assert all(one in new for one in old), name
        added = [one for one in new if one not in old and one[1] != "VAR_POSITIONAL"]
        assert all(one[2] != "required" for one in added), name


@every_release
def test_every_command_takes_the_flags_that_it_took(release):
    commands = probes.commands()
    for name, old in RELEASES[release]["commands"].items():
        new = commands[name]
        assert all(default in (new[flag], "required") for flag, default in old.items()), name
        assert all(old.get(flag) == "required" for flag in new if new[flag] == "required"), name


def updates_made(run):
    arrays = load_file(run.checkpoint)
    [count] = {float(arrays[name]) for name in arrays if name.endswith("/step")}
    return count


@every("runs")
def test_a_run_goes_on_as_its_recipe_meant(stored, case):
    run = Run(Path(case["folder"]))
    curve, updates, recipe = run.curve, updates_made(run), run.recipe
    steps = read_any_weights(run.checkpoint).header.steps
    network = PerCard if case["folder"] == "custom" else None
    train(case["game"], run.folder, resume=True, steps=steps + 128, network=network, workers=1)
    assert run.curve[:-1] == curve and run.curve[-1].steps == steps + 128
    assert updates_made(run) == updates * (steps + 128) / steps
    assert run.recipe.ppo == recipe.ppo
    game = "freecell" if case["game"] == "mix" else case["game"]
    assert evaluate(run.folder, game, deals=[10001], network=network).prune


@every_release
def test_its_recipe_or_settings_train(stored, release):
    pins = RELEASES[release]
    run = train(
        "needle", "new", config=pins.get("recipe"), settings=pins.get("settings"), steps=128
    )
    assert run.curve[-1].steps == 128


@every("results")
def test_a_result_opens_whole(stored, case):
    Evaluation.load(case).save("again.json")
    old, new = (json.loads(Path(name).read_text()) for name in (case, "again.json"))
    assert {key: new[key] for key in old} == old
    assert f" {old['wins']}/{len(old['games'])} " in cli("compare", case).out


@pytest.mark.parametrize(
    "release", [path.parent.name for path in DATA.glob("releases/*/entry.toml")]
)
def test_an_entry_is_in_order(stored):
    assert "every win replays" in cli("check-entry", "entry.toml").out


@every("reports")
def test_reviews_and_verdicts_keep_their_form(stored, release, case):
    old = json.loads(Path(case).read_text())
    assert cli(*RELEASES[release]["reports"][case].split(), case).code == 0
    new = json.loads(Path(case).read_text())
    assert old | {"games": None} == new | {"games": None}
    for before, now in zip(old["games"], new["games"], strict=True):
        assert before.keys() == now.keys()
        assert {before["verdict"], now["verdict"]} != {"winnable", "unwinnable"}


@every("journals")
def test_a_journal_goes_on(stored, release, case):
    command = RELEASES[release]["journals"][case].split()
    kept = [json.loads(line) for line in Path(f"{case}.partial").read_text().splitlines()[1:]]
    done = cli(*command, case)
    assert done.code == 0 and "Going on" in done.err, done.err
    text = Path(case).read_text()
    if command[0] == "eval":  # it ends as an unbroken one does
        assert cli(*command, "unbroken.json").code == 0
        assert Evaluation.load(case) == Evaluation.load("unbroken.json")
    elif command[0] == "solve":
        assert all(verdict in json.loads(text)["games"] for verdict in kept)
    else:
        boards = [json.loads(line)["board"] for line in text.splitlines()]
        assert boards[: len(kept)] == [puzzle["board"] for puzzle in kept]
