"""What commands do to the files that are already there, and with names that are not plain."""

import errno
import os
import shutil

import filelock
import pytest

from solitaire_agents import CardGraph, Evaluation, evaluate
from solitaire_agents.networks.weights import PRETRAINED
from support import DATA, assert_refused, cli, python

EVAL = ("eval", "needle", "--agent", "random", "--deals", "1-2")
WRITERS = {
    "result.json": (*EVAL, "--json"),
    "table.md": ("compare", "given.json", "--markdown"),
    "plot.png": ("compare", "given.json", "--plot"),
    "review.json": ("review", "given.json", "--positions", 10, "--json"),
    "page.html": ("review", "given.json", "--positions", 10, "--html"),
    "verdicts.json": ("solve", "needle", "--deals", 1, "--positions", 10, "--json"),
    "game.gif": ("watch", "needle-mini", "--agent", "heuristic", "--deal", 1, "--gif"),
}


def test_an_output_replaces_its_own_kind_and_no_other(scratch):
    evaluate("random", "needle", deals=[1], prune=True).save("given.json")
    shutil.copy(PRETRAINED / "needle.safetensors", "best.safetensors")
    (scratch / "thesis.txt").write_text("Chapter 1")
    for name, command in [*WRITERS.items()] * 2:
        assert cli(*command, name).code == 0
    before = {path.name: path.read_bytes() for path in scratch.iterdir()}
    for own, command in WRITERS.items():
        for other in before.keys() - {own, "given.json"}:
            assert_refused(cli(*command, other), f"{other} is a.*would be overwritten")
    with pytest.raises(ValueError, match="is a weights file"):
        Evaluation.load("given.json").save("best.safetensors")
    assert before == {path.name: path.read_bytes() for path in scratch.iterdir()}


def test_weights_do_not_replace_a_checkpoint(scratch):
    shutil.copytree(DATA / "releases/2/ladder", "run")
    CardGraph("needle").save("run/latest.safetensors")
    with pytest.raises(ValueError, match="is a checkpoint file"):
        CardGraph("needle").save("run/checkpoint.safetensors")


def test_a_name_comes_back_as_it_was_given(scratch):
    cli(*EVAL, "--name", name := "lr×2", "--json", "a.json")  # noqa: RUF001
    assert Evaluation.load("a.json").agent == name


def test_odd_names_and_words_get_one_line_of_text(scratch):
    odd = os.fsdecode(b"caf\xe9")
    (scratch / f"{odd}.toml").write_text('base = "needle"\nreserve_limit = 9')
    assert cli("eval", f"{odd}.toml", *EVAL[2:], "--name", odd, "--json", f"{odd}.json").code == 0
    assert_refused(cli("train", "needle", "--out", odd), "not UTF-8")
    (scratch / "board").write_text(": K\x1b[2JS")
    for arguments in (
        ("play", "needle", "--board", "board"),
        ("compare", "\x1b[2J\n"),
        ("eval", "--\x1b[2J"),
    ):
        done = cli(*arguments)
        assert done.code == 2 and "\x1b" not in done.err


@pytest.mark.parametrize("error", [NotImplementedError(), OSError(errno.ENOLCK, "No locks")])
def test_a_file_system_without_locks_is_named(scratch, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(filelock.FileLock, "acquire", fail)
    assert_refused(cli(*WRITERS["verdicts.json"], "a.json"), "cannot lock files")


def test_a_thread_that_outlives_the_main_one_can_evaluate():
    code = """import threading
from solitaire_agents import evaluate
def late():
    threading.main_thread().join()
    print(len(evaluate("pretrained", "needle", deals="10001-10040").games))
threading.Thread(target=late).start()"""
    assert python(code) == "40"
