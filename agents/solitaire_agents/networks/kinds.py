"""The kinds of network. Each builds, checks, carries over and runs its own weights.

Torch is imported only where a module is made.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from solitaire_agents.networks import scorers
from solitaire_agents.networks.card_graph import edits, stored, transfer
from solitaire_agents.networks.card_graph.layout import Weights
from solitaire_agents.networks.header import PREFIX, Arrays, Header, Network, Shapes, Trained
from solitaire_env.errors import BadValueError, require
from solitaire_env.games import Game
from solitaire_env.spaces import observation_space

_MOST_GRAPH_CELLS = 2**23


class Kind:
    """A network of the user's own, whose code no file holds. Ours say more of themselves."""

    prefix = PREFIX  # what a file puts before the module's own names
    needs_code = True
    has_compiled_copy = False

    def check(self, network: Network, observation: str, is_mix: bool) -> None:
        """Refuse what it cannot be trained on."""

    def build(self, network: Network, games: Sequence[Game], observation: str, threads: int) -> Any:
        """A fresh module, whose `forward(observations, masks)` gives logits and values."""
        raise BadValueError(
            "these are the weights of a network of your own, and no file makes us import code: "
            "pass --network module:name, or network= in Python"
        )

    def shapes(self, header: Header) -> Shapes:
        """Those of its arrays in a file, if they are known without a module."""
        return {}

    def for_game(self, trained: Trained, game: Game) -> Trained:
        return trained

    def continued(self, network: Network, deepen: int, is_mix: bool) -> Network:
        """The network of a run that starts from weights of this one."""
        if is_mix:
            raise BadValueError("a mix trains the generalist, and can start only from a card-graph")
        if deepen:
            raise BadValueError("deepen adds rounds to the weights of a card-graph, and no others")
        return network

    def carried_over(self, trained: Trained, fresh: Arrays, header: Header) -> Arrays:
        """The arrays that start a run with this `header`, whose new module holds `fresh`."""
        return trained.arrays

    def policy_options(self, network: Network, threads: int) -> dict[str, Any]:
        """Those of `CardGraphPolicy`, if that can hold it. A saved model then holds no code."""
        return {}

    def is_edited(self) -> bool:
        """Whether its module's code is no longer what its compiled copy was made from."""
        return False

    def is_patched(self) -> bool:
        """Whether it was edited in this process alone."""
        return False

    def scorer(self, game: Game, trained: Trained, threads: int | None) -> scorers.Scorer:
        """The quickest way to run these weights."""
        require("train", "torch")
        header = trained.header
        module = self.build(header.network, [game], header.env.observation, 1)
        return scorers.module_scorer(game, module, trained)


class Own(Kind):
    """The same, once the user has given the code."""

    def __init__(self, make: Any) -> None:
        self._make = make

    def build(self, network: Network, games: Sequence[Game], observation: str, threads: int) -> Any:
        from solitaire_agents.networks.custom import checked_network

        return checked_network(self._make, games[0], observation)


class Mlp(Kind):
    """Stable-Baselines3's stock policy: two towers of dense layers."""

    prefix = ""
    needs_code = False

    def build(self, network: Network, games: Sequence[Game], observation: str, threads: int) -> Any:
        from solitaire_agents.networks.mlp import Towers

        [inputs] = observation_space(games[0], observation).shape
        return Towers(inputs, games[0].actions, network.rounds, network.width)

    def shapes(self, header: Header) -> Shapes:
        game = header.found_game()
        [inputs] = observation_space(game, header.env.observation).shape
        hidden = [header.network.width] * header.network.rounds
        shapes: Shapes = {}
        for layers, outputs in zip(self._towers(len(hidden)), (game.actions, 1), strict=True):
            sizes = itertools.pairwise([inputs, *hidden, outputs])
            for layer, (before, after) in zip(layers, sizes, strict=True):
                shapes[f"{layer}.weight"] = after, before
                shapes[f"{layer}.bias"] = (after,)
        return shapes

    def scorer(self, game: Game, trained: Trained, threads: int | None) -> scorers.Scorer:
        # In float64, the rounding that varies with the size of a batch does not change a choice.
        arrays = {name: array.astype(np.float64) for name, array in trained.arrays.items()}
        towers = [
            [(arrays[f"{layer}.weight"], arrays[f"{layer}.bias"]) for layer in layers]
            for layers in self._towers(trained.header.network.rounds)
        ]
        return functools.partial(scorers.score_by_towers, towers)

    def _towers(self, depth: int) -> list[list[str]]:
        return [
            [*(f"mlp_extractor.{tower}_net.{2 * index}" for index in range(depth)), last]
            for tower, last in (("policy", "action_net"), ("value", "value_net"))
        ]


class Graph(Kind):
    """The card-graph network of one game."""

    needs_code = False
    has_compiled_copy = True

    def check(self, network: Network, observation: str, is_mix: bool) -> None:
        if observation != "features":
            raise BadValueError("the card-graph network needs env.observation = 'features'")
        if network.rounds * network.width**2 > _MOST_GRAPH_CELLS:
            raise BadValueError(
                f"network.rounds x network.width squared can be at most {_MOST_GRAPH_CELLS:,}"
            )

    def build(self, network: Network, games: Sequence[Game], observation: str, threads: int) -> Any:
        from solitaire_agents.networks.card_graph.module import CardGraph

        graph = CardGraph(games[0], network.rounds, network.width)
        graph.threads = threads
        return graph

    def shapes(self, header: Header) -> Shapes:
        return stored.shapes_of(header)

    def continued(self, network: Network, deepen: int, is_mix: bool) -> Network:
        kind = "generalist" if is_mix else "card-graph"
        return network.model_copy(update={"kind": kind, "rounds": network.rounds + deepen})

    def carried_over(self, trained: Trained, fresh: Arrays, header: Header) -> Arrays:
        name = f"{PREFIX}embedding"
        old_fields = stored.fields_of(trained.header)
        embedding = transfer.refitted(trained.arrays[name], old_fields, stored.fields_of(header))
        arrays = trained.arrays | {name: embedding}
        # A generalist's rules, or a subclass's own layers, start afresh.
        return fresh | transfer.deepened(arrays, fresh)

    def policy_options(self, network: Network, threads: int) -> dict[str, Any]:
        return {"rounds": network.rounds, "width": network.width, "threads": threads}

    def is_edited(self) -> bool:
        from solitaire_agents.networks.card_graph.module import CardGraph

        return edits.is_edited(CardGraph)

    def is_patched(self) -> bool:
        from solitaire_agents.networks.card_graph.module import CardGraph

        return edits.is_patched(CardGraph)

    def scorer(self, game: Game, trained: Trained, threads: int | None) -> scorers.Scorer:
        if not trained.header.edited:
            return scorers.Compiled(game, Weights(**trained.own_names()), threads)
        require("train", "torch")
        if not self.is_edited():
            raise BadValueError(
                "these weights were trained with an edit of CardGraph, which this program lacks: "
                "make the edit again, or play them without it as CardGraph.load(game, path)"
            )
        return super().scorer(game, trained, threads)


class General(Graph):
    """One card-graph network for a list of games, which may grow."""

    def check(self, network: Network, observation: str, is_mix: bool) -> None:
        if not is_mix:
            raise BadValueError("the recipe is for a mix of games: train mix")
        super().check(network, observation, is_mix)

    def build(self, network: Network, games: Sequence[Game], observation: str, threads: int) -> Any:
        from solitaire_agents.networks.card_graph.generalist import Generalist

        return Generalist(games, network.rounds, network.width, threads)

    def policy_options(self, network: Network, threads: int) -> dict[str, Any]:
        return {}

    def for_game(self, trained: Trained, game: Game) -> Trained:
        return stored.specialised(trained, game)


_KINDS = {"custom": Kind(), "mlp": Mlp(), "card-graph": Graph(), "generalist": General()}


def kind_of(network: Network, make: Any = None) -> Kind:
    """`make` is the user's `network(observation_space, action_space)`, which replaces ours."""
    return _KINDS[network.kind] if make is None else Own(make)
