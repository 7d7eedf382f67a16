"""Write each shipped game's picture and tables into its page of the manual, from its rules."""

import math
import re
from pathlib import Path

from PIL import Image

from solitaire_env import Simulator, SolitaireEnv, observation_layout
from solitaire_env.cards import SECOND_DECK, SUIT_NAMES
from solitaire_env.files import write_atomically
from solitaire_env.games import GAMES, Game
from solitaire_env.games.game import SUITS_KEPT
from solitaire_env.spaces import ENV_OBSERVATIONS, observation_space
from solitaire_env.words.instructions import aim

PAGES = Path(__file__).parents[1] / "docs" / "games"
MARK = "<!-- scripts/game_pages.py writes the rest of this page. -->"
SHOWN_DEAL = 10001
RANK_WORDS = ["Ace", *map(str, range(2, 11)), "Jack", "Queen", "King"]
OTHERS = {"R": "the reserve", "F": "the foundation"}
WORDS = {
    "move": {
        "card": "The top card of a pile",
        "same-suit-run": "A column's top card, or a descending same-suit run that ends in it",
        "run": "A column's top card, or a run that ends in it",
        "pile": "Any face-up card of a column, with all that lies on it",
    },
    "build": {
        "any-suit": "any suit",
        "same-suit": "the same suit",
        "alternate-colour": "the other colour",
    },
    "empty": {"any": "Anything that moves", "king": "A King", "none": "Nothing"},
    "reserve": {
        "none": "None",
        "stack": "A stack of up to {limit} cards. Any column's top card may go onto it, "
        "and only its top card moves.",
        "cells": "{limit} cells. Each takes any column's top card, and gives it back at any time.",
        "stock": "A [stock](index.md#the-stock) with a draw of {draw}. It takes no card.",
        "talon": "A [talon](index.md#the-talon), which deals a card onto each column {when}",
    },
    "foundation": {
        "card": "Built up in suit from the {lowest}, a card a move",
        "suit": "A same-suit run from King to {lowest} leaves by itself",
    },
}


def table(heading: str, columns: str, rows: dict[str, str]) -> str:
    return f"## {heading}\n\n| {columns} |\n|---|---|\n" + "".join(
        f"| {a} | {b} |\n" for a, b in rows.items()
    )


def numbering_of_copies(game: Game) -> str:
    env = SolitaireEnv(game)
    env.reset(options={"deal": SHOWN_DEAL})
    action = int(env.action_masks().argmax())
    move = env.action_to_move(action)
    card, target = divmod(action, game.targets)
    source, face, column = re.split("[:-]", move)
    rank = card % SECOND_DECK % 13
    return (
        "A card's number [depends on the position](index.md#copies), "
        "since its copies are numbered\n"
        "afresh after every move. Moves as text count columns from 1, and targets count from 0.\n"
        f"In the picture, `{move}` is legal:\n\n"
        f"- the `{face}` in column {source} is card `{card - rank} + {rank} = {card}`, "
        "which is the number of\n  its suit's Ace in this copy, plus its rank;\n"
        f"- column {column} is target {target};\n"
        f"- so the action is `{game.targets} * {card} + {target} = {action}`.\n\n"
        "The env translates for you:\n\n"
        "```python\n"
        "import gymnasium as gym\n\n"
        f'env = gym.make("solitaire_env:{game.env_id}")\n'
        f'observation, info = env.reset(options={{"deal": {SHOWN_DEAL}}})\n'
        f'action = env.unwrapped.move_to_action("{move}")\n'
        f'assert action == {action} and info["action_mask"][action]\n'
        "```\n"
    )


def numbering(game: Game) -> str:
    if game.copies > 1:
        return numbering_of_copies(game)
    simulator = Simulator(game)
    action = int(simulator.masks(simulator.deal([SHOWN_DEAL])).argmax())
    (card, target), move = divmod(action, game.targets), game.move_names[action]
    return (
        "`card` is `13 * suit + rank`. The suits C, S, H, D are 0 to 3, and the ranks\n"
        "A, 2 to 9, T, J, Q, K are 0 to 12. Moves as text count columns from 1, and targets\n"
        f"count from 0. In the picture, `{move}` is legal:\n\n"
        f"- `{move[:2]}` is card `13 * {card // 13} + {card % 13} = {card}`;\n"
        f"- {OTHERS.get(move[3:], f'column {move[3:]}')} is target {target};\n"
        f"- so the action is `{game.targets} * {card} + {target} = {action}`.\n"
    )


def page(game: Game) -> str:
    lowest = RANK_WORDS[-game.ranks]
    values = {"limit": game.reserve_limit, "draw": game.draw, "lowest": lowest}
    values["when"] = "at any time" if game.deal_on_empty else "while none is empty"
    said = {key: words[game.rules[key]].format(**values) for key, words in WORDS.items()}
    *lengths, reserved = (game.dealt_to.count(pile) for pile in range(game.columns + 1))
    suits = sorted(SUITS_KEPT[: game.suits], key=SUIT_NAMES.index)
    covered = ", ".join(map(str, game.face_down or ()))
    rules = {
        "Aim": aim(game),
        "Cards": f"{len(game.deck)}: {lowest} to King of {', '.join(suits)}"
        + f", {game.copies} of each" * (game.copies > 1),
        "Deal": f"{game.columns} columns of {', '.join(map(str, lengths))} cards"
        + f", of which {covered} are face down" * bool(covered)
        + f"; {reserved} in the reserve" * bool(reserved)
        + "; the Aces on the foundations" * (game.aces == "founded"),
        "What moves": said["move"],
        "It lands on": f"A card one rank higher, of {said['build']}",
        "An empty column takes": said["empty"],
        "Reserve": said["reserve"],
        "Foundations": said["foundation"],
    }
    targets = (
        f", {at} {OTHERS[name]}" for at, name in enumerate(game.target_names) if name in OTHERS
    )
    spaces = {
        "Action": f"`Discrete({game.actions})`: `{game.targets} * card + target`"
        + "; the last is `deal`" * game.has_talon,
        "Target": f"0 to {game.columns - 1} the columns{''.join(targets)}",
    }
    for kind in ENV_OBSERVATIONS:
        shape, dtype = observation_layout(game, kind).shape, observation_space(game, kind).dtype
        spaces[f'Observation `"{kind}"`'] = (
            f"{dtype}, {math.prod(shape):,} = {shape[0]} x {shape[1]}"
        )
    spaces["[Move list](../guides/moves.md)"] = (
        f"`{game.moves_env_id}`, with `Discrete({game.listed_moves})`"
    )
    spaces["Score"] = f"It rises by {game.score_to_make} in a win"
    opening = (PAGES / f"{game.name}.md").read_text().partition(MARK)[0]
    return "\n".join(
        [
            f"{opening}{MARK}\n",
            f'`gym.make("solitaire_env:{game.env_id}")`, and `{game.name}` on the command line.\n',
            f"![Deal {SHOWN_DEAL} of {game.title}](../images/{game.name}.png)\n",
            table("Rules", "Rule | In this game", rules),
            table("Spaces", "Space | In this game", spaces),
            numbering(game),
            "See also the [rewards and endings](index.md#rewards), the "
            "[options](../guides/environments.md),\n"
            "and [the deals](../benchmark/deals.md).\n",
        ]
    )


def draw(game: Game) -> None:
    """The deal, cut off below its lowest card."""
    env = SolitaireEnv(game, render_mode="rgb_array")
    env.reset(options={"deal": SHOWN_DEAL})
    picture = env.render()
    lowest = (picture != picture[-1, 0]).any(axis=(1, 2)).nonzero()[0][-1]
    Image.fromarray(picture[: lowest + 16]).quantize(64).save(
        PAGES.parent / "images" / f"{game.name}.png", optimize=True
    )


if __name__ == "__main__":
    for shipped in GAMES.values():
        draw(shipped)
        write_atomically(PAGES / f"{shipped.name}.md", page(shipped))
