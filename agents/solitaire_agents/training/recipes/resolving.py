"""Turning a recipe into one that is whole: checked against its game, and needing no other file."""

import operator
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from solitaire_agents.networks.card_graph.transfer import check_general
from solitaire_agents.networks.header import MIX
from solitaire_agents.networks.kinds import kind_of
from solitaire_agents.networks.loading import read_any_weights
from solitaire_agents.networks.weights import weights_path
from solitaire_agents.training.recipes.recipe import EnvSection, Recipe
from solitaire_env import SolitaireEnv
from solitaire_env.boards import read_board, read_board_file
from solitaire_env.cards import CARDS
from solitaire_env.deals import DEAL_SETS, read_deals
from solitaire_env.deals.sets import DealRuns, joined_runs, runs_of
from solitaire_env.errors import BadValueError, UserError
from solitaire_env.games import Game, find_game, stored_game, stored_keys

RANDOM = "random"  # in a mix, rules drawn at random
_DEFAULT_MINUTES = 3.0


def with_own_code(settings: dict[str, Any], own_network: bool, own_reward: bool) -> dict[str, Any]:
    """The settings, marked for the user's own network or reward. The latter gets no win bonus."""
    defaults = {"env.win_bonus": 0.0} if own_reward else {}
    network = {"network.kind": "custom"} if own_network else {}
    return defaults | settings | network | ({"env.reward": "custom"} if own_reward else {})


def resolved(game: Game | None, recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
    """`recipe` with these changes. `game` is None for a mix."""
    given = {f"env.{key}" for key in recipe.env.model_fields_set} | _keys_set(settings)
    given |= recipe.model_fields_set | {key.partition(".")[0] for key in settings}
    recipe = recipe.changed(settings)
    own = _own_defaults(game, recipe.env) if game else {}
    recipe = recipe.changed({key: value for key, value in own.items() if key not in given})
    is_own = kind_of(recipe.network).needs_code
    if is_own and _keys_set(settings) & {"network.rounds", "network.width"}:
        warnings.warn(
            "network.rounds and network.width do not apply to a network of your own", stacklevel=2
        )
    if recipe.steps is None and recipe.minutes is None:
        recipe = recipe.changed({"minutes": _DEFAULT_MINUTES})
    recipe = _for_game(game, recipe) if game else _for_mix(recipe)
    if recipe.ppo.gae_lambda == "auto":  # the luck of unseen cards makes long returns noisy
        recipe = recipe.changed({"ppo.gae_lambda": 0.75 if game and game.has_unseen else 0.9})
    if recipe.init is not None:
        recipe = _with_start(game, recipe, _keys_set(settings), is_own)
    if recipe.deepen and (recipe.init is None or game is None or is_own):
        raise BadValueError(
            "deepen adds rounds to the weights of a card-graph: give them with --init"
        )
    kind_of(recipe.network).check(recipe.network, recipe.env.observation, game is None)
    return recipe


def _own_defaults(game: Game, env: EnvSection) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    if len(game.deck) > CARDS:  # the usual step limit would come before any win
        defaults["env.max_episode_steps"] = game.move_limit
    if env.reward != "shaped":  # under a sparser reward, a game may be dull until it pays
        return defaults
    if game.is_like_spider:  # or else it learns to put off dealing
        defaults |= {"env.step_cost": 0.002, "env.patience": 40}
    if game.has_unseen or game.is_like_spider:  # whose games are long, or hard to foresee
        return defaults | {"env.give_up": 0.05}
    defaults["env.give_up"] = 0.25
    if game.reserve != "stack":  # Needle gains less from a teacher than its time costs
        defaults["teacher"] = {"share": 0.05}
    return defaults


def start_options(game: Game, env: EnvSection) -> dict[str, Any]:
    """The env's own options for where games start."""
    deals = "train" if env.deals == "train" else read_deals(game, env.deals)
    return {"deals": deals, "head_start": env.head_start, "boards": env.boards}


def listed_deals(games: Sequence[Game], env: EnvSection) -> DealRuns | None:
    """The deals that a run plays, unless it draws them from all of `train`."""
    if env.deals == "train":
        return None
    return joined_runs(run for game in games for run in runs_of(read_deals(game, env.deals)))


def _for_game(game: Game, recipe: Recipe) -> Recipe:
    if recipe.mix:
        raise BadValueError(f"the recipe is for a mix of games: train {MIX}, not {game.name}")
    if recipe.game is not None:
        meant = stored_game(recipe.game, recipe.rules) if recipe.rules else find_game(recipe.game)
        game.check_same(meant, "the recipe is for")
    boards = recipe.env.boards and [
        str(read_board(game, one) if "\n" in one else read_board_file(game, Path(one)))
        for one in recipe.env.boards
    ]
    recipe = recipe.changed({"rules": None} | stored_keys(game) | {"env.boards": boards})
    deals = _checked_starts(game, recipe.env)
    is_file = isinstance(recipe.env.deals, str) and Path(recipe.env.deals[:255]).is_file()
    return recipe.changed({"env.deals": deals}) if is_file and deals != "train" else recipe


def _for_mix(recipe: Recipe) -> Recipe:
    if recipe.mix is None or recipe.game not in (None, MIX):
        raise BadValueError("a mix needs a recipe that lists its games, as mix.games")
    if recipe.env.reward == "custom":
        raise BadValueError("a mix trains the generalist network, on the env's own rewards")
    if recipe.env.boards or recipe.env.head_start not in (0, [0]):
        raise BadValueError(
            "a mix starts from whole deals: it takes no env.boards or env.head_start"
        )
    games: list[Any] = []
    for given in recipe.mix.games:
        if given != RANDOM:
            game = find_game(given)
            check_general(game)
            _checked_starts(game, recipe.env)
            given = stored_keys(game).get("rules", game.name)
        games.append(given)
    network = kind_of(recipe.network).continued(recipe.network, 0, is_mix=True)
    return recipe.changed({"game": MIX, "mix.games": games, "network.kind": network.kind})


def _checked_starts(game: Game, env: EnvSection) -> Sequence[int] | str:
    try:
        options = start_options(game, env)
        SolitaireEnv(game, **options)
    except UserError as error:
        raise BadValueError(f"under [env]: {error}") from None
    deals: Sequence[int] | str = options["deals"]
    if not isinstance(deals, str) and min(deals) < DEAL_SETS["train"][0]:
        warnings.warn(
            f"env.deals has deals below {DEAL_SETS['train'][0]:,}, which are kept for evaluation: "
            "figures on the deals that an agent trained on say little",
            stacklevel=2,
        )
    return deals


def _with_start(game: Game | None, recipe: Recipe, keys_set: set[str], is_own: bool) -> Recipe:
    """The network and the observation are those of the weights that the run starts from."""
    assert recipe.init is not None
    start = read_any_weights(weights_path(game, recipe.init)).header
    taken: dict[str, Any] = {"env.observation": start.env.observation}
    if not is_own:
        network = kind_of(start.network).continued(start.network, recipe.deepen, game is None)
        taken |= {f"network.{key}": value for key, value in network}
    for key, value in taken.items():
        asked, default = (operator.attrgetter(key)(one) for one in (recipe, Recipe()))
        if asked == value or (asked == default and key not in keys_set):
            continue
        clash = f"{key} = {asked!r}, but the weights of {recipe.init} make it {value!r}"
        if key != "network.rounds":
            raise BadValueError(f"{clash}: leave it out, or train without --init")
        if key in keys_set:
            raise BadValueError(f"{clash}: add rounds with deepen, or train without --init")
        # One recipe may serve a first run and those that go on from it, deepened on the way.
        warnings.warn(f"the recipe has {clash}", stacklevel=2)
    return recipe.changed(taken)


def _keys_set(settings: Mapping[str, Any]) -> set[str]:
    """The full names of the keys, also of those that are given in a table."""
    tables = {key: value for key, value in settings.items() if isinstance(value, Mapping)}
    return {*settings, *(f"{key}.{name}" for key, table in tables.items() for name in table)}
