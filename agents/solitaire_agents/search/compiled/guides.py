"""Scoring the levels of beams: by any guide, through Python, or by the compiled network."""

from solitaire_agents.networks.card_graph.compiled.arrays import LogitRows
from solitaire_agents.networks.card_graph.compiled.forward import forward
from solitaire_agents.networks.card_graph.compiled.tape import Tape
from solitaire_agents.networks.card_graph.layout import Weights
from solitaire_agents.search.compiled import beam, kernel
from solitaire_agents.search.compiled.beam import Beams
from solitaire_env.engine.arrays import FeatureBytes, Masks, Observation, Observations, Reals
from solitaire_env.engine.features import EVERY_PILE, write_features
from solitaire_env.engine.observe import write_mask, write_observation


@kernel
def show_levels(
    beams: Beams, kind: int, cache: FeatureBytes, observations: Observations, masks: Masks
) -> int:
    """Describe the nodes of every search that goes on. Returns how many there are."""
    shown = 0
    rules = beams.rules[0]
    for row in range(len(beams.progress)):
        progress = beams.progress[row]
        if progress.status != beam.SEARCHING:
            continue
        for index in range(progress.size):
            node = beam.node_at(beams, row, index)
            write_observation(node.position, rules, kind, cache, EVERY_PILE, observations[shown])
            write_mask(rules, node.moves, masks[shown])
            shown += 1
    return shown


@kernel
def advance_all(beams: Beams, reward: int, logits: LogitRows, values: Reals) -> None:
    """Take a guide's scores for the nodes that were shown, with a logit for every action."""
    shown = 0
    for row in range(len(beams.progress)):
        if beams.progress[row].status != beam.SEARCHING:
            continue
        for index in range(beams.progress[row].size):
            node = beam.node_at(beams, row, index)
            node.value = values[shown]
            for move in range(node.count):
                node.logits[move] = logits[shown, node.actions[move]]
            shown += 1
        beam.advance(beams, row, reward)


@kernel
def run_beam(
    weights: Weights,
    tape: Tape,
    cache: FeatureBytes,
    features: Observation,
    beams: Beams,
    reward: int,
    work: int,
) -> int:
    """Score up to `work` positions, advancing as each level is done. Returns how many it scored."""
    progress = beams.progress[0]
    table = features.reshape(cache.shape)
    for done in range(work):
        if progress.status != beam.SEARCHING:
            return done
        node = beam.node_at(beams, 0, progress.scored)
        write_features(node.position, beams.rules[0], cache, EVERY_PILE, features)
        node.value = forward(weights, tape, 0, table, node.actions[: node.count], node.logits)
        progress.scored += 1
        if progress.scored == progress.size:
            beam.advance(beams, 0, reward)
    return work
