"""Rules files and dicts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reference import SHIPPED
from solitaire_env import deal_numbers
from solitaire_env.games import GAMES, find_game
from support import games, make

TEXT = 'title = "Two Cells"\nbase = "freecell"\nbuild = "alternate-colour"\nreserve_limit = 2\n'


def test_the_shipped_games_have_the_reference_rules(shipped):
    assert find_game(SHIPPED[shipped]) == GAMES[shipped] == find_game(GAMES[shipped].env_id)


@given(games)
def test_a_games_rules_give_the_same_game(game):
    assert find_game(find_game(game).rules).rules == find_game(game).rules


def test_a_base_gives_every_key_but_its_names():
    game = find_game({"base": "haystack", "reserve_limit": 18})
    assert (game, game.name, game.title) == (GAMES["needle"], "custom", "custom")
    assert find_game({"base": "freecell", "reserve": "none"}).reserve_limit == 0


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace(" = ", "\u00a0=\u00a0").encode("cp1252"),
        TEXT.replace('= "', "= \u201c").replace('"', "\u201d").encode(),
        TEXT.upper().replace("TWO CELLS", "Two Cells").encode(),
        TEXT.replace("alternate-colour", "Alternate color").encode(),
    ],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    (tmp_path / "two.toml").write_bytes(saved)
    expected = {"name": "two", "title": "Two Cells", "base": "freecell", "reserve_limit": 2}
    assert make(tmp_path / "two.toml").rules == find_game(expected).rules


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"colums": 8}, "unknown key colums"),
        ({}, "columns is missing"),
        ({"columns": 14}, "columns must be .* 4 to 13, not 14"),
        ({"columns": True}, "columns must be"),
        ({"columns": "8"}, "columns must be"),
        ({"columns": 8, "build": "red"}, "build must be one of.*'red'"),
        ({"columns": 8, "reserve_limit": 4}, "reserve_limit = 4 needs reserve"),
        ({"base": "needle", "reserve_limit": 21}, "reserve_limit must be"),
        ({"base": "pyramid"}, "base must be one of"),
        ({"base": "simple-simon", "aces": "founded"}, "aces = 'founded' needs foundation"),
        ({"base": "needle", "columns": 8}, "deal of the base, needle, names the pile '9'"),
        ({"base": "needle", "reserve": "none"}, "sends cards to R"),
        ({"base": "needle", "aces": "founded"}, "places 52 cards.*48"),
        ({"columns": 8, "deal": "1 2 3"}, "deal places 3 cards"),
        ({"base": "needle", "deal": "R " * 21 + "1 " * 31}, "21 cards to R"),
        ({"columns": 8, "title": "\x1b[2J"}, "title must be"),
        ({"columns": 8, "format_version": 2}, "format_version 2.*upgrade"),
    ],
)
def test_a_mistake_is_named(keys, message):
    with pytest.raises(ValueError, match=message):
        make(keys)


def test_a_files_mistake_names_the_file(tmp_path):
    for text, message in (
        ("columns = 3", "columns must"),
        ("columns =", "not valid TOML"),
        ("#" * 70_000, "64 KB"),
    ):
        (tmp_path / "mine.toml").write_text(text)
        with pytest.raises(ValueError, match=rf"mine\.toml.*{message}"):
            find_game(tmp_path / "mine.toml")


junk = st.recursive(st.none() | st.integers() | st.floats() | st.text(max_size=9), st.lists)


@given(games, st.sampled_from([*GAMES["needle"].rules, "base", "format_version"]), junk)
def test_any_value_is_refused_or_plays(game, key, value):
    try:
        env = make(find_game(game).rules | {key: value}, observation="features")
    except ValueError as error:
        assert key in str(error) or "deal" in str(error)
    else:
        assert env.reset(seed=0)[0] in env.observation_space


def test_a_reset_ends_even_if_no_deal_has_a_first_move():
    env = make({"columns": 4, "foundation": "suit", "empty": "none", "deal": "1 " * 52})
    assert not env.reset(seed=0)[1]["action_mask"].any()


def test_only_a_shipped_games_rules_have_verdicts():
    assert deal_numbers({"base": "needle"}, "test:hard") == deal_numbers("needle", "test:hard")
    with pytest.raises(ValueError, match="no verdicts"):
        deal_numbers({"name": "needle", "columns": 9}, "test:hard")


def test_our_two_games_have_a_challenge_and_no_other_has(game):
    deals = deal_numbers(game, "challenge")
    assert len(set(deals)) == 1000
    assert min(deals) >= 100_001 and max(deals) <= 699_999
    assert make(game, deals="challenge").reset(seed=0)[1]["deal"] in deals
    with pytest.raises(ValueError, match="no challenge is shipped for FreeCell"):
        deal_numbers("freecell", "challenge")
    with pytest.raises(ValueError, match="test and validation have the parts"):
        deal_numbers(game, "challenge:hard")
