"""Playing an evaluation's games with a journal, so that it goes on after a stop."""

import contextlib
import dataclasses
import functools
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from solitaire_agents.cluster import ray_cluster, spread
from solitaire_agents.evaluation.games_in_play import Ending, Played
from solitaire_agents.evaluation.journal import Journal
from solitaire_agents.evaluation.replay import replay
from solitaire_agents.evaluation.rollouts import BATCH, Rollouts
from solitaire_agents.evaluation.same_policy import chooses_alike
from solitaire_agents.progress import progress_bar
from solitaire_agents.steps import Start
from solitaire_env.errors import BadValueError

# A line of the journal: a move for each of some games, a whole game, or the mark of `same_policy`.
# Games are counted from 0.
_Line = (
    tuple[Literal["moves"], list[int], list[int]]
    | tuple[Literal["ended"], int, list[int], int, Ending]
    | tuple[Literal["same_policy"]]
)
# The keys of the heading that describe the policy. An older journal may lack the last two.
_POLICY_KEYS = {
    "weights": "other weights",
    **dict.fromkeys(("search", "beam", "sample", "guesses", "simulations"), "another search"),
}


class JournaledGames:
    """The games of one evaluation, of which a journal may hold some already.

    Attributes:
        is_unchecked: Whether the user's word was ever taken that the policy is the same.
    """

    def __init__(
        self, rollouts: Rollouts, starts: Sequence[Start], journal: Journal, ray: str | None
    ) -> None:
        self._rollouts = rollouts
        self._starts = starts
        self._journal = journal
        self._ray = ray
        self._played: dict[Start, Played] = {}
        self._actions: dict[Start, list[int]] = {}  # of every game that the journal has begun
        self.is_unchecked = False

    def play(self, heading: dict[str, Any], same_policy: bool, progress: bool) -> list[Played]:
        """Each start's game, in their order. `heading` tells this work from any other."""
        heading = heading | {"starts": zlib.crc32(repr(list(self._starts)).encode())}
        lines: list[Any] = self._journal.read(heading, _Line, _POLICY_KEYS)  # type: ignore[arg-type]
        self._recall(lines)
        waiting = [start for start in self._starts if start not in self._played]
        with ray_cluster(self._ray) if self._ray else contextlib.nullcontext():
            if lines and not same_policy:
                self._check_same_policy(heading, waiting)
            self._journal.begin()
            if lines and same_policy:
                self._journal.add(("same_policy",))
                self.is_unchecked = True
            self._play(waiting, progress)
        return [self._played[start] for start in self._starts]

    def _recall(self, lines: list[Any]) -> None:
        game = self._rollouts.game
        for kind, *fields in lines:
            if kind == "same_policy":
                self.is_unchecked = True
            elif kind == "ended":
                number, labels, score, ending = fields
                [start] = self._starts_numbered([number])
                self._check_all_below(len(game.move_names), labels)
                self._played[start] = Played(start, labels, score, ending)
            else:
                numbers, actions = fields
                self._check_all_below(game.actions, actions)
                if len(numbers) != len(actions):
                    raise self._journal.refusal("is damaged")
                for start, action in zip(self._starts_numbered(numbers), actions, strict=True):
                    self._actions.setdefault(start, []).append(action)

    def _starts_numbered(self, numbers: list[int]) -> list[Start]:
        self._check_all_below(len(self._starts), numbers)
        return [self._starts[number] for number in numbers]

    def _check_all_below(self, limit: int, numbers: list[int]) -> None:
        if numbers and not 0 <= min(numbers) <= max(numbers) < limit:
            raise self._journal.refusal("is damaged")

    def _check_same_policy(self, heading: dict[str, Any], waiting: list[Start]) -> None:
        earlier = {**heading, **self._journal.heading}
        if not earlier["weights"]:  # they were not known
            earlier["weights"] = heading["weights"]
        for key, difference in _POLICY_KEYS.items():
            if earlier[key] != heading[key]:
                raise self._other_policy(f"was made with {difference}")
        rollouts = dataclasses.replace(self._rollouts, recorded=self._actions_of_all())
        check = functools.partial(_check, rollouts, rollouts.slots_for(waiting))
        [is_alike] = spread(self._ray, check, [None], 1) if self._ray else check([None])
        if not is_alike:
            raise self._other_policy("holds moves that this policy does not choose")

    def _actions_of_all(self) -> dict[Start, list[int]]:
        """A cluster hands over only whole games, by their labels, so those are replayed."""
        whole = [one for one in self._played.values() if one.start not in self._actions][:BATCH]
        starts = [one.start for one in whole]
        labels = (one.labels for one in whole)
        game = self._rollouts.game
        replayed = replay(game, starts, labels, encode=lambda _masks, actions: actions)
        actions = dict(self._actions)
        for played, again in zip(whole, replayed, strict=True):
            actions[played.start] = again.numbers.tolist()
            if played.ending == "illegal_move":
                actions[played.start].append(game.actions)  # outside the space, and so illegal
        return actions

    def _other_policy(self, problem: str) -> BadValueError:
        return BadValueError(
            f"{self._journal.path} {problem}. Delete it to start afresh. Or, if this is the same "
            "policy and it draws at random, pass --same-policy (same_policy=True in Python)"
        )

    def _play(self, waiting: list[Start], progress: bool) -> None:
        number_of = {start: number for number, start in enumerate(self._starts)}

        def note(starts: list[Start], actions: list[int]) -> None:
            self._journal.add(("moves", [number_of[start] for start in starts], actions))

        begun = {start: self._actions[start] for start in waiting if start in self._actions}
        rollouts = dataclasses.replace(self._rollouts, recorded=begun)
        if self._ray:
            games = spread(self._ray, rollouts.play, waiting, BATCH)
        else:
            games = rollouts.play(waiting, note if self._journal.path else None)
        with progress_bar("Playing", progress) as update, contextlib.closing(games):
            for played in games:
                self._journal.add(("ended", number_of[played.start], *played[1:]))
                self._played[played.start] = played
                # It shows no wins: those tend to end first, so their share would be too high.
                over = len(self._played)
                total = len(self._starts)
                update(over / total, f"{over:,} of {total:,} games are over")


def _check(rollouts: Rollouts, slots: int, _share: Sequence[None]) -> Iterator[bool]:
    """As a task for a cluster, where the policy is a copy and so keeps no memory of this."""
    yield chooses_alike(rollouts, slots)
