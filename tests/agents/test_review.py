"""`review`, and its page in a real browser."""

import json
import re
import shutil

import numpy as np
import pytest

import reference
from solitaire_agents import evaluate, solve
from solitaire_agents.evaluation.review import page as review_page
from support import assert_refused, cli

NAME = '</script><img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    result = evaluate("heuristic", "simple-simon", deals="10001-10024", name=NAME)
    result.save(folder / "result.json")
    outputs = ("--json", folder / "review.json", "--html", folder / "review.html")
    done = cli(
        "review", folder / "result.json", "--agent", "pretrained", "--positions", 20_000, *outputs
    )
    assert done.code == 0
    return result, json.loads((folder / "review.json").read_text())["games"], folder / "review.html"


def along(game, deal, moves):
    here = reference.deal(game, deal)
    for move in moves:
        here = here.play(move)
    return here


def test_a_fatal_move_has_a_win_before_it_and_a_proof_after_it(reviewed):
    result, losses, _ = reviewed
    lost = [game for game in result.games if not game["won"]]
    assert [loss["deal"] for loss in losses] == [game["deal"] for game in lost]
    proved = 0
    for game, loss in zip(lost, losses, strict=True):
        assert loss.keys() == {"deal", "verdict", "fatal_move", "better"}
        if (fatal := loss["fatal_move"]) is None:
            assert loss["better"] is None
            continue
        before = along("simple-simon", game["deal"], game["moves"][:fatal])
        after = before.play(game["moves"][fatal])
        assert loss["verdict"] == "winnable" and reference.replays(before, loss["better"])
        assert solve("simple-simon", board=after.text(), positions=20_000).verdict == "unwinnable"
        winnable = reference.brute_force(after, 500)[0]
        assert not winnable
        proved += winnable is False
    assert proved >= 3 and "unwinnable" in {loss["verdict"] for loss in losses}


def test_with_no_budget_to_prove_it_no_move_is_called_fatal(reviewed, scratch):
    reviewed[0].save("result.json")
    assert "0  thrown away" in cli("review", "result.json", "--positions", 1).out


def test_a_lost_game_with_an_illegal_move_is_refused(scratch):
    result = evaluate("random", "needle", deals=[1], prune=True)
    result.games[0]["moves"].insert(0, "KS-F")
    result.save("result.json")
    assert_refused(cli("review", "result.json"), "deal 1 is false: move 1, KS-F, is illegal")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message))
    page.on("request", lambda request: request.url.startswith("file:") or problems.append(request))
    yield page
    page.close()
    assert not problems


def columns_on(page):
    plain = str.maketrans("♣♠♥♦", "CSHD", "\ufe0e")
    script = "piles => piles.map(pile => [...pile.children].map(card => card.textContent))"
    piles = page.eval_on_selector_all(".columns .cards", script)
    return tuple(
        tuple(card.translate(plain).replace("10", "T") for card in pile if card) for pile in piles
    )


def test_the_keyboard_steps_through_a_game_and_its_winning_line(reviewed, tab):
    result, losses, path = reviewed
    loss = next(loss for loss in losses if loss["fatal_move"] is not None)
    deal, fatal = loss["deal"], loss["fatal_move"]
    [moves] = (game["moves"] for game in result.games if game["deal"] == deal)
    tab.goto(path.as_uri())
    assert NAME in tab.inner_text("h1") and NAME in tab.title() and not tab.query_selector("img")
    assert f"Fatal move {fatal + 1} of" in tab.inner_text("#status")
    assert "%" in tab.inner_text("#likeliest") and len(
        tab.get_attribute("#curve", "d").split()
    ) == len(moves)
    for key, made in [
        ("ArrowRight", moves[: fatal + 1]),
        ("Home", []),
        ("End", moves),
        ("ArrowLeft", moves[:-1]),
        ("w", moves[:fatal]),
        ("ArrowRight", moves[:fatal] + loss["better"][:1]),
        ("End", moves[:fatal] + loss["better"]),
        ("f", moves[:fatal]),
    ]:
        tab.keyboard.press(key)
        assert columns_on(tab) == along("simple-simon", deal, made).columns
    tab.fill("#slider", "2")
    tab.click("#forward")
    assert columns_on(tab) == along("simple-simon", deal, moves[:3]).columns
    tab.keyboard.press("n")
    assert tab.inner_text("#name") != f"Deal {deal}"


def shown(tab):
    return [tab.inner_text(name) for name in ("#name", "#status", "#count", "[aria-current=true]")]


def test_the_address_holds_what_is_shown(reviewed, tab):
    tab.goto(reviewed[2].as_uri())
    tab.select_option("#filter", "thrown")
    tab.focus("#filter")
    for key in "n", "n", "w", "ArrowRight":
        tab.keyboard.press(key)
    assert tab.input_value("#filter") == "thrown" and "The solver's move" in tab.inner_text(
        "#status"
    )
    assert "(played)" not in tab.inner_text("#likeliest")
    assert tab.evaluate("document.activeElement.closest('tr').ariaCurrent") == "true"
    before = shown(tab)
    tab.reload()
    assert shown(tab) == before
    tab.goto("about:blank")
    tab.go_back()
    assert shown(tab) == before and tab.input_value("#filter") == "thrown"


def test_the_board_and_the_list_agree(reviewed, tab):
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.goto(reviewed[2].as_uri())
    assert "no move left" in tab.inner_text("#story") and "pretrained" in tab.inner_text("#opinion")
    assert float(tab.inner_text("#high")) > float(tab.inner_text("#low"))
    assert tab.locator("#plot").bounding_box()["y"] < 400
    for _ in range(2):
        tab.click("[data-key=fatal]")
        fatal = tab.locator("#rows td:nth-child(4)").all_inner_texts()
        assert fatal[0] and not fatal[-1]
    for _ in range(23):
        tab.keyboard.press("n")
    row, box = (tab.locator(one).bounding_box() for one in ("[aria-current=true]", "#scroll"))
    assert box["y"] < row["y"] < box["y"] + box["height"]
    tab.select_option("#filter", "won")
    assert "Won in" in tab.inner_text("#story") and "won" in tab.inner_text("[aria-current=true]")


class Valueless:
    def logits_and_values(self, observations, masks):
        return masks * 1.0, np.resize([1.0, np.nan, 2.0, np.inf], len(masks))


VALUELESS = Valueless()


def test_boards_keep_their_names_and_a_value_may_be_no_number(tab, scratch):
    for name, deal in ("a.txt", 1), ("b.txt", 2):
        (scratch / name).write_text(reference.deal("freecell", deal).text())
    cli(
        "eval",
        "freecell",
        "--agent",
        "random",
        "--prune",
        "--boards",
        "a.txt",
        "b.txt",
        "--json",
        "r.json",
    )
    cli(
        "review",
        "r.json",
        "--html",
        "page.html",
        "--positions",
        200,
        "--agent",
        f"{__name__}:VALUELESS",
    )
    tab.goto((scratch / "page.html").as_uri())
    tab.fill("#search", "b.txt")
    tab.click("#first")
    assert (
        tab.inner_text("#name") == "b.txt"
        and columns_on(tab) == reference.deal("freecell", 2).columns
    )
    assert tab.locator(".reserve .none").count() == 4 and "L" not in tab.get_attribute(
        "#curve", "d"
    )


def test_the_list_sorts_and_filters(reviewed, tab):
    result, _, path = reviewed
    tab.goto(path.as_uri())
    tab.click("[data-key=moves]")
    lengths = tab.locator("#rows td:nth-child(3)").all_inner_texts()
    assert list(map(int, lengths)) == sorted(len(game["moves"]) for game in result.games)
    tab.select_option("#filter", "won")
    assert tab.locator("#rows tr").count() == result.wins > 0
    tab.select_option("#filter", "")
    tab.fill("#search", "10004")
    tab.press("#rows button", "Enter")
    assert "No play wins" in tab.inner_text("#story")


@pytest.mark.parametrize(
    "game",
    [
        *reference.SHIPPED,
        "klondike",
        "yukon",
        {"columns": 13, "reserve": "cells", "deal": "R " * 20 + "1 " * 32},
    ],
    ids=str,
)
def test_every_game_fits_a_phone_and_the_page_keeps_to_its_limit(game, tab, scratch, monkeypatch):
    monkeypatch.setattr(review_page, "MOST_SHOWN", 2)
    evaluate("random", game, deals="10001-10003", prune=True).save("result.json")
    assert cli("review", "result.json", "--html", "page.html", "--positions", 200).code == 0
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto((scratch / "page.html").as_uri())
    assert tab.locator("#rows tr").count() == 2 and "2 of the 3 games" in tab.inner_text("#games")
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    tab.keyboard.press("Home")
    assert tab.locator(".columns .card:not(.none), .reserve .card:not(.none)").count() in (48, 52)


def test_the_address_keeps_up_counts_as_the_page_does_and_names_a_missing_game(reviewed, tab):
    tab.goto(reviewed[2].as_uri())
    tab.keyboard.press("Home")
    for key in ["ArrowRight", "ArrowLeft"] * 150 + ["ArrowRight"]:
        tab.keyboard.press(key)
    tab.wait_for_url("**/*move=2&*")
    assert "ove 2 of" in tab.inner_text("#status")
    tab.goto(reviewed[2].as_uri() + "#game=77")
    assert "does not hold the game 77" in tab.wait_for_selector("#missing").inner_text()


def test_a_typed_address_wins_over_one_that_the_page_was_about_to_write(reviewed, tab):
    tab.goto(reviewed[2].as_uri())
    tab.evaluate("location.hash = 'game=77'; writeAddress()")
    assert "does not hold the game 77" in tab.wait_for_selector("#missing").inner_text()


def test_sorting_keeps_the_marked_row_in_view_and_opinions_hold_the_move_made(reviewed, tab):
    tab.goto(reviewed[2].as_uri())
    for key in "deal", "deal", "moves", "moves", "kind", "kind":
        tab.click(f"[data-key={key}]")
        row, box = (tab.locator(one).bounding_box() for one in ("[aria-current=true]", "#scroll"))
        assert box["y"] < row["y"] < box["y"] + box["height"]
    tab.keyboard.press("Home")
    for _ in range(10):
        move = tab.inner_text("#status").partition(": ")[2]
        assert re.search(f"{move}, \\d+% .played", tab.inner_text("#likeliest"))
        tab.keyboard.press("ArrowRight")


@pytest.mark.parametrize("game", ["klondike", "yukon"])
def test_unseen_cards_are_marked_and_excuse_a_fatal_move_and_the_board_fits(game, tab, scratch):
    evaluate("heuristic", game, deals="10001-10020").save("result.json")
    assert cli("review", "result.json", "--html", "page.html", "--positions", 5000).code == 0
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto((scratch / "page.html").as_uri())
    assert "may not have known" in tab.inner_text("#status")
    assert "face down" in tab.inner_text("#key")
    assert ("grey card is known" in tab.inner_text("#key")) == (game == "klondike")
    looks = "cards => cards.map(card => getComputedStyle(card).backgroundImage)"
    assert len({*tab.eval_on_selector_all(".columns .card:not(.none)", looks)}) == 2
    for key in "f", "Home", "End", "n", "End":
        tab.keyboard.press(key)
        box = tab.locator("#board").bounding_box()
        assert box["y"] + box["height"] + tab.evaluate("scrollY") <= 800


WIDTHS = pytest.mark.parametrize("width", [390, 1280])
# For a position of each height and each size of the talon: the board's foot, the least of a card
# that shows, and any text that is wider than its card.
MEASURE_ALL = """() => data.games.flatMap((game) => {
  choose(game);
  const shapes = game.played.frames.map((frame, at) => {
    const piles = frame.replaceAll(".", "").split(",").slice(1).map((pile) => pile.length);
    return [`${piles.pop()} ${Math.max(...piles)}`, at];
  });
  return [...new Map(shapes).values()].map((at) => {
    go(at);
    const cards = [...document.querySelectorAll(".columns .card")];
    const tops = cards.map((card) => card.getBoundingClientRect().top);
    const steps = cards.map((card, at) => (card.nextSibling ? tops[at + 1] - tops[at] : 99));
    return [
      byId("board").getBoundingClientRect().bottom + scrollY,
      Math.min(...steps.filter((step) => step > 0)),
      [...document.querySelectorAll(".card")].some((one) => one.scrollWidth > one.clientWidth + 1),
    ];
  });
})"""


@pytest.fixture(scope="module")
def spider_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spider")
    evaluate("pretrained", "spider", deals="10001-10003").save(folder / "result.json")
    flags = ("--agent", "pretrained", "--positions", 200, "--html", folder / "page.html")
    assert cli("review", folder / "result.json", *flags).code == 0
    return (folder / "page.html").as_uri()


@WIDTHS
def test_a_talon_is_striped_in_deals_and_every_position_fits_and_can_be_read(
    spider_page, tab, width
):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto(spider_page)
    tab.keyboard.press("Home")
    assert "50 cards, in 5 deals" in tab.inner_text(".talon h3")
    assert [deal.locator(".card").count() for deal in tab.locator(".deal").all()] == [10] * 5
    looks = "cards => cards.map(card => getComputedStyle(card).backgroundImage)"
    assert all("gradient" in one for one in tab.eval_on_selector_all(".talon .card", looks))
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    feet, steps, is_cut = zip(*tab.evaluate(MEASURE_ALL), strict=True)
    assert min(steps) > 17.9 and not any(is_cut) and (width == 390 or max(feet) <= 800)


@WIDTHS
def test_the_list_stays_put_under_a_double_click(reviewed, tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto(reviewed[2].as_uri())
    tab.click("[data-key=deal]")
    for row in tab.locator("#rows tr").all()[:8]:
        row.scroll_into_view_if_needed()
        box = row.bounding_box()
        tab.mouse.dblclick(box["x"] + 150, box["y"] + 5)
        assert row.bounding_box()["y"] == pytest.approx(box["y"], abs=1)
        assert tab.inner_text("#name") == f"Deal {row.locator('button').inner_text()}"


def test_every_line_has_one_scale_with_0_on_it(reviewed, tab):
    tab.goto(reviewed[2].as_uri())
    scales = set()
    for key in "w", "End", "n", "w":
        tab.keyboard.press(key)
        scales.add((float(tab.inner_text("#low")), float(tab.inner_text("#high"))))
    [(low, high)] = scales
    assert low <= 0 < high


@WIDTHS
def test_the_keyboard_and_the_address_hide_nothing(reviewed, tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto(reviewed[2].as_uri())
    tab.locator("#rows button").last.focus()
    for _ in range(20):
        tab.keyboard.press("Shift+Tab")
        heading, row = (tab.locator(one).first.bounding_box() for one in ("th", "#rows :focus"))
        assert row["y"] >= heading["y"] + heading["height"]
    tab.fill("#search", "1001")
    tab.press("#search", "Enter")
    before = tab.inner_text("#name")
    tab.keyboard.press("n")
    assert tab.input_value("#search") == "1001" and tab.inner_text("#name") != before
    for move in "9999", "0", "last":
        tab.goto("about:blank")
        tab.goto(f"{reviewed[2].as_uri()}#game=10001&move={move}")
        assert f"has no move {move}" in tab.inner_text("#missing")
