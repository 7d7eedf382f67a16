"""Compressed results, entries of the leaderboard, and the pages that are made from them."""

import functools
import json
import lzma
import re
import runpy

import pytest
import tomli_w
from hypothesis import given
from markdown_it import MarkdownIt

import reference
from solitaire_agents import Evaluation, evaluate, files
from solitaire_agents.evaluation.packing import packed, unpacked
from solitaire_agents.evaluation.results import summary
from solitaire_env.games import GAMES, find_game
from support import ROOT, assert_refused, cli, examples, games, randoms, wider_games

GAME = "needle-mini"
FACTS = {
    "name": "Mine",
    "method": "Rules of thumb.",
    "search": "greedy",
    "training": "none",
    "link": "https://example.org/mine",
    "deals": "1-1000",
}


@functools.cache
def played(deals="1-1000", game=GAME):
    return evaluate("heuristic", game, deals=deals, prune=True)


def with_games(result, records):
    return result.model_copy(
        update=summary(GAMES[result.game], records)
        | {"games": records, "losses": {}, "mean_score": None}
    )


def enter(folder, result=None, suffix=".json", **facts):
    path = folder / "leaderboard" / GAME / "mine.toml"
    path.with_suffix(suffix).unlink(missing_ok=True)
    (result or played()).save(path.with_suffix(suffix))
    path.write_text(tomli_w.dumps({key: one for key, one in (FACTS | facts).items() if one}))
    return path


@examples(25)
@given(games | wider_games, randoms)
def test_packed_moves_come_back(rules, rng):
    lines = []
    for deal in range(1, 4):
        here, line = reference.deal(rules, deal), []
        while len(line) < 8 * deal and (moves := here.moves()):
            line.append(rng.choice(moves))
            here = here.play(line[-1])
        lines.append(line)
    game = find_game(rules)
    assert unpacked(game, [1, 2, 3], packed(game, list(enumerate(lines, 1)))) == lines


@pytest.mark.parametrize("game", [GAME, "klondike"])
def test_a_compressed_result_is_the_same_and_far_smaller(game, scratch):
    result = played("10001-10200", game)
    for name in "a.json", "a.json.xz", "a.json.xz":  # which may replace its own kind
        result.save(name)
    (scratch / "b.json.XZ").write_bytes(lzma.compress((scratch / "a.json").read_bytes()))
    assert Evaluation.load("a.json.xz") == Evaluation.load("b.json.XZ") == result
    assert (scratch / "a.json.xz").stat().st_size < (scratch / "b.json.XZ").stat().st_size * 0.7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-1], "leave cards on the table"),
        (lambda text: text + "0", "is illegal"),
        (lambda text: "~" + text, "move 1 is illegal"),
        (lambda text: "!" + text, "move 1 is illegal"),
        (lambda text: "0" * 501, "more than 500 moves"),
    ],
)
def test_false_packed_wins_are_refused(change, message, scratch):
    played("10001-10010").save(path := scratch / "a.json.xz")
    document = json.loads(lzma.decompress(path.read_bytes()))
    win = next(game for game in document["games"] if game["won"])
    win["packed"] = change(win["packed"])
    path.write_bytes(lzma.compress(json.dumps(document).encode()))
    assert_refused(cli("compare", path), f"deal {win['deal']}.*{message}")


def test_a_subclass_loads_as_itself(scratch):
    class Mine(Evaluation):
        pass

    played("10001-10010").save("a.json")
    assert type(Mine.load("a.json")) is Mine


def test_broken_and_huge_compressed_files_are_refused(scratch, monkeypatch):
    played("10001-10010").save(path := scratch / "a.json.xz")
    (scratch / "cut.xz").write_bytes(path.read_bytes()[:-20])
    (scratch / "other.xz").write_bytes(lzma.compress(b"notes"))
    assert_refused(cli("compare", "cut.xz"), "truncated")
    assert_refused(cli("eval", GAME, "--agent", "random", "--json", "other.xz"), "overwritten")
    monkeypatch.setattr(files, "_MOST_DECOMPRESSED_BYTES", 100)
    assert_refused(cli("compare", path), "too large")


@pytest.mark.parametrize("suffix", [".json", ".json.xz"])
def test_a_good_entry_is_in_order(suffix, scratch):
    done = cli("check-entry", enter(scratch, suffix=suffix))
    assert done.code == 0
    assert f"({played().wins} of 1,000)" in done.out


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"deals": "test"}, "lacks 9,000 of the 10,000 deals of test, such as deal 1001"),
        ({"deals": "validation"}, "give test, challenge"),
        ({"deals": "1-17"}, "whole thousands"),
        ({"deals": "challenge"}, "no challenge is shipped"),
        ({"search": "MCTS"}, "its search is 'greedy'"),
        ({"training": None}, "training is missing"),
        ({"name": "x" * 41}, "at most 40"),
        ({"link": "javascript:alert(1)"}, "starts with https"),
        ({"link": "https://example.org/a b"}, "starts with https"),
        ({"author": "me"}, "unknown key author"),
        ({"format_version": 2}, "upgrade"),
    ],
)
def test_wrong_facts_are_named(facts, message, scratch):
    assert_refused(cli("check-entry", enter(scratch, **facts)), message)


def test_wrong_results_are_named(scratch):
    def refused(result, message):
        assert_refused(cli("check-entry", enter(scratch, result)), message)

    good = played()
    lost = next(one for one in good.games if not one["won"])
    refused(with_games(good, [one for one in good.games if one is not lost]), "lacks 1 of")
    refused(with_games(good, [one | {"won": True} for one in good.games]), "is false")
    refused(with_games(good, [*good.games, good.games[0]]), "2 times")
    refused(played("10001-10010"), "wrong set.*validation")
    easier = evaluate("random", {"base": GAME, "reserve_limit": 9}, deals="1-2")
    refused(easier, "no shipped game's")
    peeking = played("1-1000", "klondike").model_copy(update={"beam": 4})
    refused(peeking, "unseen cards")
    path = enter(scratch)
    assert_refused(cli("check-entry", path.with_suffix(".json")), "give the entry's TOML")
    path.with_suffix(".json").unlink()
    assert_refused(cli("check-entry", path), "no result")


@pytest.fixture
def make_pages(scratch):
    main = runpy.run_path(str(ROOT / "benchmarks" / "leaderboard.py"))["main"]
    return functools.partial(main, scratch)


def test_an_entrys_words_stay_text(scratch, make_pages):
    words = "<b>a</b> | [b](c) *d* `e`\n# f {: g}"
    enter(scratch, name=words, method=words, training=words, link="https://example.org/a)(b&lt;")
    make_pages(check=False)
    page = (scratch / "docs" / "benchmark" / "leaderboard.md").read_text()
    html = MarkdownIt().enable("table").render(page)
    assert html.count("&lt;b&gt;a&lt;/b&gt; | [b](c) *d* `e` # f {: g}") == 4
    assert '<a href="https://example.org/a%29%28b&amp;lt;">' in html


def test_the_check_finds_a_false_win_a_stale_page_and_a_stray_file(scratch, make_pages):
    enter(scratch, with_games(played(), [one | {"won": True} for one in played().games]))
    make_pages(check=False)
    with pytest.raises(ValueError, match="is false"):
        make_pages(check=True)
    enter(scratch)
    make_pages(check=False)
    make_pages(check=True)
    path = enter(scratch, training="more")
    with pytest.raises(ValueError, match="out of date"):
        make_pages(check=True)
    path.unlink()
    with pytest.raises(ValueError, match="belongs to no entry"):
        make_pages(check=False)


def test_the_manuals_thoughtful_entry_makes_a_row_whatever_else_the_folder_holds(
    scratch, make_pages
):
    guide = (ROOT / "docs/benchmark/joining.md").read_text().partition("## A thoughtful entry")[2]
    (scratch / "leaderboard/klondike-thoughtful").mkdir(parents=True)
    for title, text in re.findall(r'```toml title="(.*?)"\n(.*?)```', guide, re.S):
        (scratch / title).write_text(text)
    assert cli(*re.search(r"solitaire-env (eval .*)", guide)[1].split()).code == 0
    for name in ".DS_Store", "Thumbs.db", "klondike-thoughtful/._mine.toml":
        (scratch / "leaderboard" / name).touch()
    make_pages(check=False)
    assert "| Rules of thumb | " in (scratch / "docs/benchmark/unseen.md").read_text()


def test_no_row_is_above_the_ceiling_that_its_page_gives_for_its_deals():
    section = (ROOT / "docs/benchmark/leaderboard.md").read_text().split("\n## ")[1]
    ceilings = {
        deals: float(top)
        for top, deals in re.findall(r"([\d.]+)% of the first ([\d,]+\d)", section)
    }
    rows = re.findall(
        r"^\| \w+ \| ([\d.]+)% \|.*\| ([\d,]+) \| [^|]+ \|$",
        section.partition("can be won")[0],
        re.M,
    )
    assert rows and all(float(rate) <= ceilings[deals] for rate, deals in rows)
