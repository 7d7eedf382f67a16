"""The text env, and the one reader of moves."""

import dataclasses
import re

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import example, given
from hypothesis import strategies as st

import reference
from reference import Rules, position
from solitaire_env import Simulator, SolitaireTextEnv
from support import legal, make_at, positions, wider_positions

HERE = position("needle", "KS 7H", "QS 8C", "JS 8S", "AS", "TS TH", "JC", reserve="9S")
FULL = dataclasses.replace(
    HERE,
    columns=(
        *HERE.columns[:6],
        tuple(reference.suit_run("S", "7", "2").split()),
        ("KH", "QH", "JH", "9H", "8H"),
        ("KC", "QC", "TC", "9C"),
    ),
)


def started(here=FULL, **options):
    env = SolitaireTextEnv(here.game, **options)
    env.reset(options={"board": here.text()})
    return env


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("game", ["simple-simon", "klondike"])
def test_gymnasium_checker_is_silent(game):
    check_env(gym.make("SolitaireText-v0", game=game).unwrapped, skip_render_check=True)


SPELLINGS = {
    "7H-3": [
        "7H-3",
        "7h 3",
        "7h3",
        " 7♥ to 3 ",
        "7H → 3",
        "7h-8s",
        "7H onto 8♠",
        "7H to column 3",
        "\uff17H\u20133",
    ],
    "TH-6": ["10♥ to 6", "th-jc", "10h on JC."],
    "7H-R": ["7h r", "7H to the reserve", "7h-9s"],
    "AS-F": ["as f", "AS -> foundation"],
}


@pytest.mark.parametrize(
    ("move", "typed"), [(move, one) for move, all_ in SPELLINGS.items() for one in all_]
)
def test_one_reader_serves_both_envs(move, typed):
    plain, text = make_at(FULL), started()
    assert plain.action_to_move(plain.move_to_action(typed)) == move
    assert text.step(typed)[4]["reason"] == "" and text.board() == FULL.play(move).text()


@pytest.mark.parametrize(
    "reply",
    [
        "**7H-3** is best, as 2 is needed.",
        "I could play 7H-2, but\n\n**7H-3**",
        "<answer>7H-3</answer>\nThis is better than 7H-R.",
        "Final answer: 7H-3\n7H-R wastes the reserve.",
        "**Move:** 7H-3\nNot AS-F.",
        "Answer:\n7H-3\nNot AS-F.",
        "<answer>AS-F</answer> No, wait. <ANSWER>\n7H -> 3\n</ANSWER> It goes in <answer> tags.",
        "<answer>Move: 7H-3</answer> and not AS-F",
        "So <answer>AS-F</answer>?</think>7H-3",
        "7H-3 <think>or <answer>AS-F</answer>",
        "Move the seven of hearts onto the 8 of spades",
        "7H-3, which puts 7♥ on 8♠.",
        "7H-3. As 5-6 is a poor run.",
        "<answer>7H-3</answer>\nThe next move: AS-F",
        "\\boxed{7H-3}\nAnswer: AS-F",
        "Not AS-F.\nAnswer:\n```\n7H-3\n```\nNor 7H-R.",
        "Not AS-F.\r\n> ## **Final Answer**:\r\n\r\n```text\r\n7H-3\r\n```",
        "Not AS-F.\n- `Move:` 7H-3",
        "Answer: ```7H-3``` and not AS-F",
        "Not AS-F, but\n```\n7H-3\n```\n",
        "I play 7H-3 (it frees the King.)",
        [{"type": "thinking", "thinking": "AS-F"}, {"type": "text", "text": "7H-3"}],
        [{"role": "user", "content": "AS-F"}, {"role": "assistant", "content": "7H-3"}],
        "`7H`-`3`",
        '{"move": "7H-3"}',
        r"$\boxed{\text{7H} \to 3}$",
        r"\boxed{7H-3}",
        "<think>AS-F?</think><answer>7H-3</answer>",
        "The column holds KS 7H-3",
        "Move 7H from column 1 to column 3.",
        "“7h-8s”\n2. Then we shall see.",
        "\x00\ud800" * 1000 + "\u0301\u0316" * 100_000 + " " * 100_000 + "7H-3",
    ],
    ids=lambda reply: ascii(reply)[:20],
)
def test_the_chosen_move_is_played_whatever_its_dress(reply):
    env = started()
    assert reply in env.action_space
    env.step(reply)
    assert env.board() == FULL.play("7H-3").text()


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("", "no move"),
        ("7H", "no move"),
        ("First move: AS-F\nThat fails.\nThe answer is 7H-3.", "more than one"),
        ("[THINK]Maybe 7H-3, but let me check whether", "stops before"),
        ("Maybe 7H-3, but wait...", "stops before"),
        ("Answer: 7H-3\nOr rather <answer>AS", "no move"),
        ("Answer:\n```\n7H-3\nAS-F\n```", "more than one"),
        ("17H-3", "no move"),
        ("7H-4", "7H-4 is not allowed.*one rank higher"),
        ("7H-3 or rather 7H-2", "more than one move.*<answer>"),
        ("Legal moves: " + ", ".join(FULL.moves()), "more than one"),
        ("<answer>7H-3 or 2</answer>", "no move"),
        ("<answer>7H-3, AS-F</answer>\n7H-3", "more than one"),
        ("7H-3\nAnswer: none", "no move"),
        ("<think>Maybe 7H-R", "no move.*<answer>"),
        ("<answer>7H-R</answer> Or rather <answer>7H-", "no move"),
        (r"Not 7H-R, but \boxed{7H", "no move"),
        ("7H-R is bad. So I move the 7 of hearts to column 3.", "more than one"),
        ("7H-R is bad, so I move it to the third column.", "more than one"),
        ("Move 9S onto the 10", "no move"),
        ("As 5 is empty, I wait", "no move"),
        ({"role": "assistant"}, "no move"),
        ("7H-12", "its targets are 1, 2"),
        ("7H-QS", "not on top of a column"),
    ],
)
def test_a_refusal_has_its_reason(reply, reason):
    env = started()
    shown, reward, ended, _, info = env.step(reply)
    assert re.search(reason, info["reason"]) and info["reason"] in shown and FULL.text() in shown
    assert (reward, ended, info["illegal_action"]) == (0, False, True)
    assert env.step("7H-3")[4]["reason"] == ""
    assert started(illegal_action="terminate").step(reply)[2]


def test_pruning_has_its_reason_and_the_list_can_be_left_out():
    env = started(prune=True, list_moves=False)
    env.step("7H-3"), env.step("7H-2")
    shown, *_, info = env.step("7H-3")
    assert "earlier position" in info["reason"] and "earlier" in env.instructions
    assert "AS-F" in info["legal_moves"] and "AS-F" not in shown


@given(st.text(st.characters()) | st.text("7HhsSA10-> \n*to<RF\x1b"))
@example("7H-" + "9" * 10_000)
def test_no_reply_raises_or_is_passed_on(reply):
    env = started()
    shown, *_, info = env.step(reply)
    assert shown in env.observation_space and len(info["reason"]) < 200
    assert bool(info["reason"]) == info["illegal_action"] == (env.board() == FULL.text())


@given(st.text(st.characters(exclude_characters="<:\\")), st.sampled_from(FULL.moves()))
def test_whatever_comes_before_a_move_is_only_thought(thought, move):
    env = started()
    env.step(f"{thought}\n{move}")
    assert env.board() == FULL.play(move).text()


def test_an_async_vector_env_gives_the_boards():
    shown = []
    for mode in "sync", "async":
        envs = gym.make_vec("SolitaireText-v0", 2, mode, game="needle")
        first, info = envs.reset(seed=0)
        shown.append((first, envs.step([moves[0] for moves in info["legal_moves"]])[0]))
        envs.close()
    assert shown[0] == shown[1] and shown[0][0] != shown[0][1]


def test_the_simulator_and_the_numbers_of_moves_work_with_text():
    env, simulator = SolitaireTextEnv("klondike"), Simulator("klondike")
    shown, info = env.reset(options={"deal": 1})
    assert simulator.observe(simulator.deal([1]), "text").tolist() == [shown]
    actions = [*map(env.move_to_action, info["legal_moves"])]
    assert actions == info["action_mask"].nonzero()[0].tolist()
    assert [*map(env.action_to_move, actions)] == info["legal_moves"]


def rules_as_read(text):
    """The rules, as a reader takes them from the instructions alone."""

    def which(**phrases):
        [value] = [value for value, phrase in phrases.items() if phrase in text]
        return value.replace("_", "-")

    limit, draw = (
        re.search(r"fewer than (\d+) cards", text),
        re.search(r"every (\w+) card of the talon", text),
    )
    keys = {
        "columns": int(re.search(r"There are (\d+) columns", text)[1]),
        "ranks": len(re.search(r"to highest, are (.*)\.", text)[1].split()),
        "suits": len(re.findall(r"[CHSD] \(\w+\)", text)),
        "build": which(
            any_suit="of any suit",
            same_suit="of the same suit",
            alternate_colour="of the other colour",
        ),
        "move": which(
            card="one card at a time",
            same_suit_run="are of one suit",
            run="that it could land on",
            pile="in whatever order",
        ),
        "empty": which(
            any="column takes any card", king="only a King", none="column takes no card"
        ),
        "foundation": which(card="may go to its foundation", suit="leaves by itself"),
        "reserve_limit": int(limit[1]) if limit else 0,
        "draw": {"second": 2, "third": 3, "fourth": 4}[draw[1]] if draw else 1,
    }
    if re.search("reserve|stock", text):
        keys["reserve"] = which(
            stack="top card of the reserve",
            cells="Any card in the reserve",
            stock="of the stock can move",
        )
    return Rules(**keys)


@given(positions() | wider_positions)
def test_the_instructions_tell_every_legal_move(here):
    env = SolitaireTextEnv(here.game)
    shown, info = env.reset(options={"board": here.text()})
    read = dataclasses.replace(here, game=rules_as_read(env.instructions))
    assert read.moves() == sorted(info["legal_moves"]) == legal(make_at(here))
    assert shown.startswith(here.text(as_seen=True)) and ", ".join(info["legal_moves"]) in shown
    assert not here.down or "face-down card cannot move" in env.instructions
    if read.rules.reserve == "stock":  # the sentence on the stock, word for word
        cards, draw = here.reserve, read.rules.draw
        waste, talon = cards[: here.drawn], cards[here.drawn :]
        assert {
            *waste[-1:],
            *talon[draw - 1 :: draw],
            *cards[draw - 1 :: draw],
            *cards[-1:],
        } == set(here.given())
