"""Helpers and Hypothesis strategies that several test files use."""

import dataclasses
import io
import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

import reference
import solitaire_env  # noqa: F401
from reference import DECK, SHIPPED, SPIDERS, WIDER, Rules, rules_of
from solitaire_agents.cli import main

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
CONFORMANCE = ROOT.parent / "shared" / "conformance"
OBSERVATIONS = ("cards", "grid", "features")

needs_conformance = pytest.mark.skipif(
    not CONFORMANCE.is_dir(), reason="the data recorded from other programs is not here"
)


def examples(count):
    """`count` examples, or the share of them that the profile has of Hypothesis's usual 100."""
    return settings(max_examples=max(count * settings().max_examples // 100, 1))


def conformance(name, folder=CONFORMANCE):
    return [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().splitlines()]


def make(game, **options):
    return gym.make("Solitaire-v0", game=game, **options).unwrapped


def make_at(position, **options):
    env = make(position.game, **options)
    env.reset(options={"board": position.text()})
    return env


def legal(env):
    return sorted(map(env.action_to_move, np.flatnonzero(env.action_masks())))


def play(env, move):
    return env.step(env.move_to_action(move))


def random_actions(masks, rng):
    return (rng.random(masks.shape) * masks).argmax(axis=-1)


def python(code, **environment):
    """What a fresh interpreter prints."""
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Finished(NamedTuple):
    code: int
    out: str
    err: str


COMMAND = [sys.executable, "-m", "solitaire_agents"]


def cli(*arguments, typed="", fresh=False):
    """Run the real command line, in this process unless `fresh`."""
    words = list(map(str, arguments))
    if fresh:
        done = subprocess.run([*COMMAND, *words], input=typed, capture_output=True, text=True)
        return Finished(done.returncode, done.stdout, done.stderr)
    out, err, stdin = io.StringIO(), io.StringIO(), io.TextIOWrapper(io.BytesIO(typed.encode()))
    with (
        mock.patch.multiple(sys, argv=["", *words], stdin=stdin, stdout=out, stderr=err),
        pytest.raises(SystemExit) as leaving,
    ):
        main()
    return Finished(leaving.value.code, out.getvalue(), err.getvalue())


def weights_in(path):
    return np.concatenate([array.ravel() for _, array in sorted(load_file(path).items())])


def assert_refused(done, message):
    assert done.code == 2
    assert re.search(message, done.err), done.err
    assert "Traceback" not in done.err


def signal_when(ready, number, *arguments):
    """Start the command, and send it a signal as soon as `ready()`."""
    # Tests started in the background ignore SIGINT, and the command would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True
    ) as child:
        while not ready() and child.poll() is None:
            time.sleep(0.02)
        child.send_signal(number)
        err = child.communicate()[1]
    return Finished(child.returncode, "", err)


def scatter(game, cards, rng, columns, reserve_share=0.2):
    """A valid position with these cards, spread over the first `columns` columns if they fit."""
    rules = rules_of(game)
    piles, reserve, depth = [[] for _ in range(rules.columns)], [], rules.depth()
    for card in rng.sample(cards, len(cards)):
        roomy = [p for p in piles if len(p) < depth or reference.fits(game, card, p[-1])]
        to_reserve = not roomy or (len(reserve) < rules.fullest() and rng.random() < reserve_share)
        (reserve if to_reserve else rng.choice(roomy[:columns])).append(card)
    return reference.Position(game, ()).settled(piles, reserve)


def any_rules(rng):
    """Any valid rules, however absurd."""
    keys = {
        "columns": rng.randint(4, 13),
        "build": rng.choice(["any-suit", "same-suit", "alternate-colour"]),
        "move": rng.choice(["card", "same-suit-run", "run"]),
        "empty": rng.choice(["any", "any", "king", "none"]),
        "reserve": rng.choice(["none", "stack", "cells"]),
    }
    keys["foundation"], keys["aces"] = rng.choice(
        [("card", "dealt"), ("card", "founded"), ("suit", "dealt")]
    )
    keys["reserve_limit"], reserved = (
        rng.choice([0, 2, 20, rng.randint(0, 20)]) * (keys["reserve"] != "none") for _ in range(2)
    )
    used = range(1, rng.choice([1, 3, *[keys["columns"]] * 4]) + 1)
    deal = ["R"] * reserved + rng.choices(used, k=52 - 4 * (keys["aces"] == "founded") - reserved)
    return Rules(**keys, deal=rng.sample(deal, len(deal)))


def wider_rules(rng, **fixed):
    """Any rules with the keys for face-down cards, a stock, piles and small decks."""
    keys = dict(any_rules(rng)) | {
        "move": rng.choice(["card", "same-suit-run", "run", "run", "pile"]),
        "reserve": rng.choice(["none", "stack", "cells", "stock", "stock"]),
        "ranks": rng.choice([13, rng.randint(2, 13)]),
        "suits": rng.choice([4, rng.randint(1, 4)]),
    }
    keys |= fixed
    del keys["deal"]
    if keys["reserve"] in ("none", "stock", "talon"):
        keys["reserve_limit"] = 0
    if keys["reserve"] == "stock":
        keys.setdefault("draw", rng.randint(1, 4))
    cards = len(Rules(**keys).deal)
    most = {"none": 0, "stock": 40, "talon": 64}.get(keys["reserve"], 20)
    reserved = rng.randint(0, min(most, cards * 3 // 4))
    deal = ["R"] * reserved + rng.choices(range(1, keys["columns"] + 1), k=cards - reserved)
    if "thoughtful" in fixed or rng.random() < 0.8:
        deepest = (max(deal.count(column + 1) - 1, 0) for column in range(keys["columns"]))
        keys["face_down"] = [rng.choice([most, rng.randint(0, most)]) for most in deepest]
        keys.setdefault("thoughtful", rng.random() < 0.3)
    return Rules(**keys, deal=rng.sample(deal, len(deal)))


def spider_rules(rng, **fixed):
    """Any rules with a talon, copies or both."""
    copies = fixed.get("copies") or rng.choice([1, 1, 2, 4, 8])
    keys = {"copies": copies, "reserve": "talon", "deal_on_empty": rng.random() < 0.5}
    if copies > 1:
        keys |= {"suits": rng.randint(1, 8 // copies), "foundation": "suit", "aces": "dealt"}
        keys |= {"move": rng.choice(["card", "same-suit-run", "run"])}
        keys |= rng.choice([{}, {}, {"reserve": "none", "deal_on_empty": False}])
    return wider_rules(rng, **keys | fixed)


def played_into(game, rng):
    """A deal, some random moves on."""
    here = reference.deal(game, rng.randint(1, 10**6))
    for _ in range(rng.choice([0, 3, 30])):
        here = here.play(rng.choice(moves)) if (moves := here.moves()) else here
    return here


def reshuffled(here, rng):
    """The same to look at, with the unseen cards in other places."""
    cards = sorted(here.down) + [*here.reserve] * (here.rules.reserve == "talon")
    other = dict(zip(cards, rng.sample(cards, len(cards)), strict=True))
    columns = tuple(tuple(other.get(card, card) for card in pile) for pile in here.columns)
    reserve = tuple(other.get(card, card) for card in here.reserve)
    down = frozenset(map(other.get, here.down))
    return dataclasses.replace(here, columns=columns, reserve=reserve, down=down)


def any_position(game, rng):
    """From a full table to a won one."""
    rules = rules_of(game)
    counts = [0, 0, 13] if rules.foundation == "suit" else [*range(rules.aces == "founded", 14)]
    gone = {suit: rng.choice(counts) for suit in "CSHD"}
    cards = [card for card in DECK if reference.rank(card) >= gone[card[1]]]
    return scatter(game, cards, rng, rng.randint(1, 13), rng.choice([0, 0.2, 0.9]))


randoms = st.integers(0, 2**32).map(random.Random)
games = st.sampled_from(list(SHIPPED)) | randoms.map(any_rules)
wider_games = st.sampled_from(list(WIDER)) | randoms.map(wider_rules) | randoms.map(wider_rules)
wider_positions = st.builds(played_into, wider_games, randoms)
spider_games = (
    st.sampled_from(list(SPIDERS)) | randoms.map(spider_rules) | randoms.map(spider_rules)
)
deal_numbers = st.integers(1, 40_000) | st.integers(1, 2**64) | st.integers(1, 10**40)


def positions(of=games):
    return st.builds(any_position, of, randoms)
