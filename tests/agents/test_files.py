"""What commands do to the files that are already there, and with names that are not plain."""

import errno
import json
import lzma
import os
import re
import shutil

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
            assert_refused(cli(*command, other), f"{other} is not a.*would be overwritten")
    with pytest.raises(ValueError, match="is not a result file"):
        Evaluation.load("given.json").save("best.safetensors")
    assert before == {path.name: path.read_bytes() for path in scratch.iterdir()}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("result.json", '{"agent": "x", "prune": true}'),
        ("review.json", '{"agent": "x", "positions": 3}'),
        ("verdicts.json", '{"verdict": "guilty"}'),
        ("table.md", "| Agent | Score |\n|---|---|\n"),
        ("page.html", "<!doctype html><p>Mine"),
        ("plot.png", "\x89PNG"),
        ("game.gif", "GIF89a"),
    ],
)
def test_a_users_file_that_looks_like_ours_or_was_edited_is_kept(scratch, name, text):
    evaluate("random", "needle", deals=[1], prune=True).save("given.json")
    assert cli(*WRITERS[name], name).code == 0
    for data in text.encode("latin-1"), (scratch / name).read_bytes() + b"\nMy own notes\n":
        (scratch / name).write_bytes(data)
        assert_refused(cli(*WRITERS[name], name), "would be overwritten")
        assert (scratch / name).read_bytes() == data


@pytest.mark.parametrize("name", ["result.json", "review.json", "verdicts.json"])
def test_every_document_can_be_xz(scratch, name):
    evaluate("random", "needle", deals=[1], prune=True).save("given.json")
    assert cli(*WRITERS[name], "out.json.xz").code == cli(*WRITERS[name], "out.json.xz").code == 0
    assert json.loads(lzma.decompress((scratch / "out.json.xz").read_bytes()))["game"] == "needle"


def test_only_xz_files_need_lzma(scratch):
    code = """import sys; sys.modules["_lzma"] = sys.modules["lzma"] = None
from solitaire_agents.cli import main
sys.stderr = sys.stdout
for name in "a.json", "a.json.xz":
    sys.argv = ["", "eval", "needle", "--agent", "heuristic", "--deals", "1", "--json", name]
    try: main()
    except SystemExit as leaving: print("status", leaving.code)"""
    assert re.search("status 0\n.*built without lzma\nstatus 2", python(code))


def test_weights_do_not_replace_a_checkpoint(scratch):
    shutil.copytree(DATA / "releases/2/ladder", "run")
    CardGraph("needle").save("run/latest.safetensors")
    with pytest.raises(ValueError, match="is not a weights file"):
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


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_is_named(scratch, monkeypatch, number):
    def fail(*_):
        raise OSError(number, "No locks")

    monkeypatch.setattr("fcntl.flock", fail)
    assert_refused(cli(*WRITERS["verdicts.json"], "a.json"), "cannot lock files")


def test_a_thread_that_outlives_the_main_one_can_evaluate():
    code = """import threading
from solitaire_agents import evaluate
def late():
    threading.main_thread().join()
    print(len(evaluate("pretrained", "needle", deals="10001-10040").games))
threading.Thread(target=late).start()"""
    assert python(code) == "40"
