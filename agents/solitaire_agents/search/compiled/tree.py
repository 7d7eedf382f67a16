"""Tree search for one player and many roots at once. The manual says what it owes to whom.

Each simulation is a `descend`, which adds one node to each tree, and then a `back_up` with a
guide's scores for those nodes. A node's value is what the game has earned so far plus what the
guide expects from there on, so all the values in a tree are on one scale.
"""

import functools
import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from solitaire_agents.networks.card_graph.compiled.arrays import LogitRows
from solitaire_agents.search.compiled import kernel
from solitaire_agents.search.compiled.wins import worth_of_win
from solitaire_env.engine import history
from solitaire_env.engine.arrays import (
    FeatureBytes,
    History,
    Masks,
    MoveSets,
    Observations,
    Reals,
    RulesArray,
    Tables,
)
from solitaire_env.engine.card_sets import (
    card_rows,
    first_card,
    only,
    set_dtype,
)
from solitaire_env.engine.features import EVERY_PILE
from solitaire_env.engine.layouts import set_out
from solitaire_env.engine.moves import card_and_target, find_legal_moves, play
from solitaire_env.engine.observe import write_mask, write_observation
from solitaire_env.engine.position import is_won, position_type
from solitaire_env.engine.rewards import potential
from solitaire_env.engine.rules import MOST_TARGETS, Rules, most_moves, rows_of
from solitaire_env.runtime.jit import as_int, helper, large_helper
from solitaire_env.runtime.randomness import draw_below

OPEN, WON, LOST = range(3)  # what is known of a node
_NO_NODE = 0  # as a child: no move leads to the root
_MOST_CONSIDERED = 4  # of the root's moves, in sequential halving
_VISITS_OFFSET = 50  # the paper's c_visit
_VALUE_WEIGHT = 1.0  # its c_scale, for values divided by the largest in the tree
_DECISIVE = 1e3  # added to the logit of a move that wins, and taken from one that loses


@functools.cache
def _node_type(rows: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("position", position_type(rows)),
            ("parent", np.int32),
            ("depth", np.int32),
            ("count", np.int32),  # of its moves
            ("visits", np.int32),
            ("outcome", np.int32),
            ("guess", np.float32),  # the guide's value
            ("total", np.float32),  # the sum of the values of all its visits
            ("actions", np.int16, (most_moves(rows),)),
            ("logits", np.float32, (most_moves(rows),)),
            ("children", np.int32, (most_moves(rows),)),
        ],
        align=True,
    )


@functools.cache
def _tree_type(rows: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("size", np.int64),
            ("waiting", np.bool_),  # whether the newest node has yet to be scored
            ("scale", np.float64),
            ("stream", np.uint64),
            ("moves", set_dtype(rows), (MOST_TARGETS,)),
            ("noise", np.float32, (most_moves(rows),)),
            ("merits", np.float64, (most_moves(rows),)),
        ],
        align=True,
    )


Node: TypeAlias = Any  # one record of `_node_type`
Nodes: TypeAlias = Any  # those of one tree, the root first
Tree: TypeAlias = Any  # one record of `_tree_type`


class Forest(NamedTuple):
    """A search tree for each of many positions, grown side by side."""

    rules: RulesArray
    reward: int
    simulations: int
    trees: Any
    nodes: Any
    path: History  # room for the positions on the way to one node


def new_forest(rules: RulesArray, reward: int, simulations: int, streams: Any) -> Forest:
    """A tree for each random stream, with room for a node from each simulation."""
    trees = np.zeros(len(streams), _tree_type(rows_of(rules)))
    trees["stream"] = streams
    nodes = np.zeros((len(streams), simulations + 1), _node_type(rows_of(rules)))
    path = np.zeros(history.FILTER_WORDS + 4 * (simulations + 1), np.int64)
    return Forest(rules, reward, simulations, trees, nodes, path)


@kernel
def plant(forest: Forest, tables: Tables, allowed: Masks) -> None:
    """Make each root, with those of its moves that are `allowed`."""
    rules = forest.rules[0]
    for row in range(len(tables)):
        tree = forest.trees[row]
        nodes = forest.nodes[row]
        set_out(nodes[0].position, rules, tables[row])
        _find_moves(nodes, 0, rules, forest.path, tree.moves)
        for action in range(allowed.shape[1]):
            card, target = card_and_target(rules, action)
            moved = rules.dealing if card == card_rows(rules) else only(rules, card)
            tree.moves[target] &= -1 if allowed[row, action] else ~moved
        _open(tree, nodes[0], rules)
        for move in range(nodes[0].count):
            uniform = (draw_below(tree, 1 << 30) + 0.5) / (1 << 30)
            tree.noise[move] = -math.log(-math.log(uniform))  # a draw from Gumbel's distribution


@kernel
def descend(forest: Forest) -> None:
    """Add a node to each tree whose root is still undecided."""
    rules = forest.rules[0]
    for row in range(len(forest.trees)):
        tree = forest.trees[row]
        nodes = forest.nodes[row]
        if nodes[0].outcome != OPEN or nodes[0].count == 1:
            continue
        index = as_int(0)
        move = _choose_at_root(tree, nodes, forest.simulations)
        while nodes[index].children[move] != _NO_NODE:
            index = as_int(nodes[index].children[move])
            move = _choose_below(tree, nodes, nodes[index])
        parent = nodes[index]
        child = nodes[tree.size]
        parent.children[move] = tree.size
        child.parent = index
        child.depth = parent.depth + 1
        child.position = parent.position
        card, target = card_and_target(rules, as_int(parent.actions[move]))
        play(child.position, rules, card, target)
        _find_moves(nodes, tree.size, rules, forest.path, tree.moves)
        _open(tree, child, rules)
        if not tree.waiting:
            earned = potential(child.position, rules, forest.reward)
            child.guess = worth_of_win(earned, parent.guess) if child.outcome == WON else earned
            _add_visit(tree, nodes)


@kernel
def show(forest: Forest, kind: int, cache: FeatureBytes, out: Observations, masks: Masks) -> int:
    """Describe the nodes that wait for a score. Returns how many there are."""
    shown = 0
    rules = forest.rules[0]
    for row in range(len(forest.trees)):
        tree = forest.trees[row]
        if tree.waiting:
            position = forest.nodes[row, tree.size - 1].position
            write_observation(position, rules, kind, cache, EVERY_PILE, out[shown])
            write_mask(rules, tree.moves, masks[shown])
            shown += 1
    return shown


@kernel
def back_up(forest: Forest, logits: LogitRows, values: Reals) -> None:
    """Take a guide's scores for the nodes that were shown, with a logit for every action."""
    shown = 0
    for row in range(len(forest.trees)):
        tree = forest.trees[row]
        nodes = forest.nodes[row]
        if tree.waiting:
            node = nodes[tree.size - 1]
            tree.waiting = False
            node.guess = values[shown] + potential(node.position, forest.rules[0], forest.reward)
            for move in range(node.count):
                node.logits[move] = logits[shown, node.actions[move]]
            _add_visit(tree, nodes)
            shown += 1


@kernel
def report(forest: Forest, policy: LogitRows, values: Reals) -> None:
    """Each root's improved policy, and the return that it expects from there."""
    for row in range(len(forest.trees)):
        tree = forest.trees[row]
        nodes = forest.nodes[row]
        root = nodes[0]
        expected = 0.0
        if root.count:
            unvisited = _weigh(tree, nodes, root)
            _softmax(tree.merits, root.count)
            for move in range(root.count):
                child = root.children[move]
                policy[row, root.actions[move]] = tree.merits[move]
                expected += tree.merits[move] * (_mean(nodes[child]) if child else unvisited)
            values[row] = expected - potential(root.position, forest.rules[0], forest.reward)


@large_helper
def _find_moves(nodes: Nodes, index: int, rules: Rules, room: History, moves: MoveSets) -> None:
    """A node's moves as `prune=True` gives them, in a game that took the path to that node."""
    seen = room[: history.size_for(as_int(nodes[index].depth) + 1)]
    history.forget_all(seen)
    ancestor = index
    for _ in range(nodes[index].depth + 1):
        history.remember(seen, nodes[ancestor].position.key)
        ancestor = as_int(nodes[ancestor].parent)
    find_legal_moves(nodes[index].position, rules, moves)
    history.prune(nodes[index].position, rules, seen, moves)


@large_helper
def _open(tree: Tree, node: Node, rules: Rules) -> None:
    """Make this the newest node, with the moves in `tree.moves`."""
    for target in range(rules.targets):
        cards = tree.moves[target]
        while cards:
            node.actions[node.count] = first_card(cards) * rules.targets + target
            node.count += 1
            cards &= cards - 1
    node.outcome = OPEN
    if not node.count:
        node.outcome = WON if is_won(node.position) else LOST
    tree.size += 1
    tree.waiting = node.count > 0


@large_helper
def _add_visit(tree: Tree, nodes: Nodes) -> None:
    """Count the newest node's value in it and in its ancestors, and pass up what is now known."""
    index = tree.size - 1
    value = nodes[index].guess
    tree.scale = max(tree.scale, abs(value))
    while True:
        node = nodes[index]
        node.visits += 1
        node.total = node.total + value
        lost = 0
        for move in range(node.count):
            outcome = _outcome(nodes, node, move)
            node.outcome = WON if outcome == WON else node.outcome
            lost += outcome == LOST
        if node.count and lost == node.count:
            node.outcome = LOST
        if node.outcome != OPEN:  # the guesses on the way to a known end no longer matter
            node.total = node.visits * value
        if index == 0:
            return
        index = as_int(node.parent)


@helper
def _outcome(nodes: Nodes, node: Node, move: int) -> int:
    return as_int(nodes[node.children[move]].outcome) if node.children[move] else OPEN


@helper
def _visits(nodes: Nodes, node: Node, move: int) -> int:
    return as_int(nodes[node.children[move]].visits) if node.children[move] else 0


@helper
def _mean(node: Node) -> float:
    return float(node.total / node.visits)


@large_helper
def _weigh(tree: Tree, nodes: Nodes, node: Node) -> float:
    """Set `tree.merits` to the improved logits. Returns the value taken for an unvisited move."""
    most = 0
    unvisited = float(node.guess)
    for move in range(node.count):
        most = max(most, _visits(nodes, node, move))
    weight = _VALUE_WEIGHT * (_VISITS_OFFSET + most) / max(tree.scale, 1e-9)
    for move in range(node.count):
        child = node.children[move]
        outcome = _outcome(nodes, node, move)
        gain = _mean(nodes[child]) - unvisited if child else 0.0
        known = _DECISIVE * ((outcome == WON) - (outcome == LOST))
        tree.merits[move] = node.logits[move] + weight * gain + known
    return unvisited


@helper
def _softmax(merits: Reals, count: int) -> None:
    highest = -math.inf
    total = 0.0
    for move in range(count):
        highest = max(highest, merits[move])
    for move in range(count):
        merits[move] = math.exp(merits[move] - highest)
        total += merits[move]
    for move in range(count):
        merits[move] /= total


@large_helper
def _choose_below(tree: Tree, nodes: Nodes, node: Node) -> int:
    """The move whose share of the visits is furthest behind its share of the improved policy."""
    _weigh(tree, nodes, node)
    _softmax(tree.merits, node.count)
    best = -1
    highest = -math.inf
    for move in range(node.count):
        behind = tree.merits[move] - _visits(nodes, node, move) / node.visits
        if _outcome(nodes, node, move) == OPEN and (best < 0 or behind > highest):
            best, highest = move, behind
    return best


@large_helper
def _choose_at_root(tree: Tree, nodes: Nodes, simulations: int) -> int:
    """Sequential halving: the least visited of the best moves, of which fewer stay each phase."""
    root = nodes[0]
    phases = int(math.log2(_MOST_CONSIDERED))
    _weigh(tree, nodes, root)
    phase = (tree.size - 1) * phases // simulations
    considered = _MOST_CONSIDERED >> phase
    best = -1
    for move in range(root.count):
        is_open = _outcome(nodes, root, move) == OPEN
        tree.merits[move] = tree.merits[move] + tree.noise[move] if is_open else math.nan
    for _ in range(considered):
        top = -1
        for move in range(root.count):
            is_left = not math.isnan(tree.merits[move])
            if is_left and (top < 0 or tree.merits[move] > tree.merits[top]):
                top = move
        if top >= 0:
            tree.merits[top] = math.nan
            if best < 0 or _visits(nodes, root, top) < _visits(nodes, root, best):
                best = top
    return best
