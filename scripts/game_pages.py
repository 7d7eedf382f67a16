"""Write each shipped game's tables into its page of the manual, from its rules."""

import math
from pathlib import Path

from solitaire_env import observation_layout
from solitaire_env.files import write_atomically
from solitaire_env.games import GAMES, Game
from solitaire_env.spaces import OBSERVATIONS, observation_space

PAGES = Path(__file__).parents[1] / "docs" / "games"
MARK = "<!-- scripts/game_pages.py writes the rest of this page. -->"
WORDS = {
    "move": {
        "card": "The top card of a pile",
        "same-suit-run": "A column's top card, or a descending same-suit run that ends in it",
        "run": "A column's top card, or a run that ends in it",
    },
    "build": {
        "any-suit": "any suit",
        "same-suit": "the same suit",
        "alternate-colour": "the other colour",
    },
    "empty": {"any": "Anything that moves", "king": "A King", "none": "Nothing"},
    "reserve": {"none": "None", "stack": "A stack of up to {} cards", "cells": "{} cells"},
    "foundation": {
        "card": "Built up in suit from the Ace, a card a move",
        "suit": "A same-suit run from King to Ace leaves by itself",
    },
}


def table(heading: str, rows: dict[str, str]) -> str:
    return f"## {heading}\n\n| | |\n|---|---|\n" + "".join(
        f"| {a} | {b} |\n" for a, b in rows.items()
    )


def page(game: Game) -> str:
    said = {key: words[game.rules[key]] for key, words in WORDS.items()}
    *lengths, reserved = (game.dealt_to.count(pile) for pile in range(game.columns + 1))
    rules = {
        "Deal": f"{game.columns} columns of {', '.join(map(str, lengths))} cards"
        + f"; {reserved} in the reserve" * bool(reserved)
        + "; the Aces on the foundations" * (game.aces == "founded"),
        "What moves": said["move"],
        "It lands on": f"A card one rank higher, of {said['build']}",
        "An empty column takes": said["empty"],
        "Reserve": said["reserve"].format(game.reserve_limit),
        "Foundations": said["foundation"],
    }
    others = {"R": "the reserve", "F": "the foundation"}
    targets = (
        f", {at} {others[name]}" for at, name in enumerate(game.target_names) if name in others
    )
    spaces = {
        "Action": f"`Discrete({game.actions})`: `{game.targets} * card + target`",
        "Target": f"0 to {game.columns - 1} the columns{''.join(targets)}",
    }
    for kind in OBSERVATIONS:
        shape, dtype = observation_layout(game, kind).shape, observation_space(game, kind).dtype
        spaces[f'Observation `"{kind}"`'] = (
            f"{dtype}, {math.prod(shape):,} = {shape[0]} x {shape[1]}"
        )
    spaces["Score"] = f"It rises by {game.score_to_make} in a win"
    opening = (PAGES / f"{game.name}.md").read_text().partition(MARK)[0]
    return "\n".join(
        [
            f"{opening}{MARK}\n",
            f'`gym.make("solitaire_env:{game.env_id}")`, and `{game.name}` on the command line.\n',
            table("Rules", rules),
            table("Spaces", spaces),
            "See also the [rewards and endings](index.md#rewards), the "
            "[options](../guides/environments.md),\n"
            "and [how many deals can be won](../benchmark/deals.md#how-many-can-be-won).\n",
        ]
    )


if __name__ == "__main__":
    for shipped in GAMES.values():
        write_atomically(PAGES / f"{shipped.name}.md", page(shipped))
