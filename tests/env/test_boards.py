import itertools
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from reference import DECK, position, suit_run
from solitaire_env.boards.reader import read_board, read_board_file
from solitaire_env.games import GAMES, find_game
from support import examples, legal, make, make_at, positions, random_actions

NEEDLE = reference.deal("needle", 1).text()
FREECELL = reference.deal("freecell", 1).text()
SIMON = reference.deal("simple-simon", 1).text()


def read(game, text):
    return str(read_board(find_game(game), text))


@given(positions())
def test_writing_and_reading_is_the_identity(here):
    assert make_at(here).board() == here.text()


def symbols(text, suits):
    return re.sub(r"(?<=\b\w)[CSHD]\b|\b[CSHD](?=-)", lambda m: suits["CSHD".index(m[0])], text)


SPELLINGS = {
    "lower case": str.lower,
    "upper case": str.upper,
    "ten": lambda text: re.sub(r"\bT(?=[CSHD]?\b)", "10", text),
    "symbols": lambda text: symbols(text, "♣♠♥♦"),
    "hollow symbols": lambda text: symbols(text, "♧♤♡♢"),
    "emoji": lambda text: symbols(text, [suit + "\ufe0f" for suit in "♣♠♥♦"]),
    "commas": lambda text: text.replace(" ", ", "),
    "tabs": lambda text: text.replace(" ", "\t"),
    "odd spaces": lambda text: text.replace(" ", "\u00a0\u2009"),
    "indents": lambda text: "".join("  " + line for line in text.splitlines(True)),
    "title": lambda text: "My game #12: a hard one\n\n" + text,
    "title like a label": lambda text: "Found in a book\nReserve for later\n" + text,
    "comment": lambda text: text + "# the end\n",
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last newline": str.rstrip,
    "pysolfc": lambda text: re.sub(r"(?m)^: ?", "", text.replace("Foundations", "Founds")),
    "spare last line": lambda text: re.sub(r"(?m)^: ?", "", text) + "\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@examples(15)
@given(here=positions())
def test_spellings_give_the_clean_board(spelling, here):
    assert read(here.game, SPELLINGS[spelling](here.text())) == here.text()


def test_the_foundations_line_is_optional(game):
    text = reference.deal(game, 1).text()
    assert read(game, text.split("\n", 1)[1]) == text


@given(positions())
def test_solvitaire_json(here):
    tops = [reference.RANKS[here.gone(s) - 1] + s if here.gone(s) else "" for s in "CSHD"]
    document = {"tableau piles": here.columns, "reserve": here.reserve, "foundations": tops}
    assert read(here.game, json.dumps(document).replace('"T', '"10')) == here.text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_files_in_any_encoding(tmp_path, encoding):
    (tmp_path / "board").write_text("Réussite\n" + NEEDLE, encoding)
    assert str(read_board_file(GAMES["needle"], tmp_path / "board")) == NEEDLE


@pytest.mark.parametrize(
    ("game", "text", "message"),
    [
        ("needle", NEEDLE.replace(" 6H", ""), "missing.*6H"),
        ("needle", NEEDLE.replace("6H", "KD"), "line 11: KD is already on line 3"),
        ("needle", NEEDLE.replace("6H", "1H"), "line 11: unknown card '1H'"),
        ("needle", NEEDLE.replace("H-0", "H-A"), "line 10: AH is already on a foundation"),
        ("needle", NEEDLE.replace("H-0", "H-X"), "line 1: 'H-X'"),
        ("needle", NEEDLE.replace("H-0", "C-0"), "line 1: C-0 is a second"),
        ("needle", NEEDLE + ":\n", "line 12: Needle has 9 columns, not 10"),
        ("needle", NEEDLE.replace(":\n", ""), "9 columns, not 8"),
        ("needle", NEEDLE + "Reserve:\n", "line 12: a second reserve"),
        ("needle", "Title KD\n" + NEEDLE, "line 1: unknown card 'Title'"),
        ("needle", NEEDLE.replace(" 6H", "").replace("6S", "6S 6H"), "line 3: 6H cannot lie on 6S"),
        (
            "needle",
            position("needle", reserve=f"{suit_run('S')} {suit_run('C', 'K', '8')}").text(),
            "line 2: the reserve holds at most 18 cards, so 8C",
        ),
        ("simple-simon", NEEDLE, "line 2: Simple Simon has no reserve to hold JD"),
        ("simple-simon", SIMON.replace("H-0", "H-A"), "line 1: H-A: only whole suits"),
        ("simple-simon", "Freecells: 6H\n" + SIMON, "line 1: 6H is in a free cell"),
        ("simple-simon", SIMON + " " * 66_000, "64 KB"),
        ("simple-simon", '{"tableau piles": [[1]]}', "pile 1"),
        ("simple-simon", '{"a":' * 9000, "not valid JSON"),
        ("simple-simon", "reserve" + " " * 60_000 + "x", "10 columns, not 0"),
        (
            "freecell",
            "FC: 6S 9C 2H 6H 6D\n" + re.sub(r" (6S|9C|2H|6H|6D)|Freecells:\n", "", FREECELL),
            "at most 4",
        ),
        (
            "beleaguered-castle",
            reference.deal("streets-and-alleys", 1).text(),
            "where the Aces start",
        ),
        ("simple-simon", "", "10 columns, not 0"),
    ],
    ids=lambda value: value[:20],
)
def test_an_invalid_board_is_named(game, text, message):
    with pytest.raises(ValueError, match=message):
        read(game, text)


pieces = st.sampled_from([*DECK, "\n", "\n:", "Reserve:", "Founds:", "S-K", "{", ""]) | st.text(
    max_size=3
)


@examples(250)
@given(positions(), st.data())
def test_an_edited_board_is_refused_or_plays_by_the_rules(here, data):
    words = re.split("( |\n)", here.text())
    spots = st.integers(0, len(words) - 1)
    for _ in range(data.draw(st.integers(1, 3))):
        taken = words.pop(data.draw(spots))
        words.insert(data.draw(spots), data.draw(st.just(f" {taken} ") | pieces))
    env = make_at(here, observation="grid")
    try:
        env.reset(options={"board": "".join(words)})
    except ValueError:
        assert env.board() == here.text()
        return
    env.step(random_actions(env.action_masks(), np.random.default_rng(0)))
    piles = [line.partition(":")[2] for line in env.board().splitlines()[1:]]
    reserve = piles.pop(0) if here.rules.reserve != "none" else ""
    assert legal(env) == position(here.game, *piles, reserve=reserve).moves()


@pytest.mark.skipif(not shutil.which("fc-solve"), reason="Freecell Solver is not installed")
@pytest.mark.parametrize(
    "start",
    [reference.deal("simple-simon", 1), position("simple-simon", "KS", "", suit_run("S", "Q"))],
)
def test_freecell_solver_reads_what_we_write(start):
    command = ["fc-solve", "--game", "simple_simon", "-l", "the-last-mohican"]
    done = subprocess.run(command, input=make_at(start).board(), capture_output=True, text=True)
    assert "This game is solveable" in done.stdout


@pytest.mark.parametrize("cells", ["FC: - 6S - 2H", "Freecells:      2H  6S", "Reserve: 2H 6S"])
def test_cells_as_other_programs_write_them(cells):
    clean = reference.deal("freecell", 1).play("6S-R").play("2H-R").text()
    assert read("freecell", clean.replace("Freecells: 6S 2H", cells)) == clean


def test_founded_aces_need_not_be_listed():
    clean = reference.deal("beleaguered-castle", 1).text()
    assert read("beleaguered-castle", clean.split("\n", 1)[1]) == clean


@pytest.mark.skipif(not shutil.which("fc-solve"), reason="Freecell Solver is not installed")
@pytest.mark.parametrize(
    ("game", "name"),
    [
        ("simple-simon", "simple_simon"),
        ("freecell", "freecell"),
        ("bakers-game", "bakers_game"),
        ("seahaven-towers", "seahaven"),
        ("beleaguered-castle", "beleaguered_castle"),
        ("streets-and-alleys", "streets_and_alleys"),
    ],
)
@pytest.mark.parametrize("flags", ["-p -t", "-p -t -sam", "-p -t -sam -sn"])
def test_a_whole_solution_of_freecell_solver_gives_its_first_position(game, name, flags, tmp_path):
    for deal in range(1, 20):
        start = reference.deal(game, deal).text()
        command = ["fc-solve", "--game", name, *flags.split(), "-mi", "20000"]
        printed = subprocess.run(command, input=start, capture_output=True, text=True).stdout
        if "This game is solveable" in printed:
            break
    (tmp_path / "solution").write_text(printed)
    assert str(read_board_file(GAMES[game], tmp_path / "solution")) == start


@pytest.mark.parametrize("game", ["klondike", "yukon"])
def test_face_down_cards_as_other_programs_write_them(game):
    start = reference.deal(game, 1)
    lines = [" ".join(f"<{c}>" if c in start.down else c for c in pile) for pile in start.columns]
    talon = [" ".join(["Talon:", *start.reserve])] * bool(start.reserve)
    assert read(game, "\n".join(talon + lines) + "\n") == start.text()

    def name(card):
        return card[0].replace("T", "10") + (card[1].lower() if card in start.down else card[1])

    document = {"tableau piles": [[*map(name, pile)] for pile in start.columns], "waste": []}
    document["stock"] = [*map(name, start.reserve[::-1])]
    assert read(game, json.dumps(document)) == start.text()


@pytest.mark.parametrize("game", ["freecell", "streets-and-alleys", "simple-simon"])
def test_a_deal_written_by_rows_is_named(game):
    rows = itertools.zip_longest(*reference.deal(game, 1).columns, fillvalue="")
    with pytest.raises(ValueError, match="by rows"):
        read(game, "\n".join(map(" ".join, rows)) + "\n\n")


@pytest.mark.parametrize("name", ["klondike", "yukon"])
def test_a_game_typed_with_no_face_down_cards_is_refused_unless_it_says_so(name):
    env, here = make(name), reference.deal(name, 1)
    for text in here.text(), here.play(here.moves()[0]).text():
        bare = text.replace("<", "").replace(">", "")
        with pytest.raises(ValueError, match="in angle brackets"):
            env.reset(options={"board": bare})
        env.reset(options={"board": f"{bare}# Every card is face up"})
        shown = env.reset(options={"board": env.board()})[0]
        assert (env.set_state(env.get_state() | {"board": bare})[0] == shown).all()


@pytest.mark.parametrize("empty", ["-", "(empty)", "Empty", "--", "[]", "none"])
def test_empty_piles_and_numbered_columns_as_people_type_them(empty):
    here = reference.position("klondike", "KS QS", "", "KH")
    head, *columns = here.text().replace("Waste:", f"Waste: {empty}").split("\n:")
    numbered = [f"{at}: {cards.strip() or empty}" for at, cards in enumerate(columns, 1)]
    env = make("klondike")
    for lines in numbered, [cards.strip() or empty for cards in columns]:
        env.reset(options={"board": "\n".join([head, *lines])})
        assert env.board() == here.text()
    with pytest.raises(ValueError, match="column 6 follows column 7"):
        env.reset(options={"board": "\n".join([head, *numbered[::-1]])})


def test_json_may_call_the_foundations_foundation():
    board = {"tableau piles": [["KS"], *[[]] * 6], "foundation": [["KC"], ["KH"], ["KD"], ["QS"]]}
    assert make("klondike").reset(options={"board": json.dumps(board)})[1]["score"] == 51
