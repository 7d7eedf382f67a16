"""`CardGraph`, and its compiled copy."""

import importlib
import random
from pathlib import Path

import numpy as np
import pytest
import torch

from reference import position, suit_run
from samples import is_compiled, some_positions
from solitaire_agents import CardGraph, evaluate, load_agent, train
from solitaire_agents.networks.card_graph import edits, layout, module
from solitaire_agents.training import policy
from support import any_rules, make, python


def inputs(game):
    return tuple(map(torch.as_tensor, some_positions(game)))


@pytest.mark.parametrize(
    ("game", "rounds", "width", "threads"),
    [
        ("simple-simon", 1, 32, 1),
        ("needle", 3, 64, 2),
        ("freecell", 2, 32, 1),
        *((game, 2, 32, 1) for game in ("klondike", "yukon", "spider", "spider-1-suit")),
        *((game, 1, 32, 2) for game in ("spiderette", "scorpion", "mrs-mop")),
        *((any_rules(random.Random(seed)), 1, 32, 2) for seed in range(8)),
    ],
)
def test_the_compiled_network_equals_the_torch_one(game, rounds, width, threads):
    torch.manual_seed(0)
    graph, (observations, masks) = CardGraph(game, rounds, width), inputs(game)
    graph.threads, weights = threads, list(graph.parameters())
    for parameter in weights:
        parameter.data += 0.03 * torch.randn_like(parameter)
    assert is_compiled(graph, observations, masks)
    compiled = graph(observations, masks)
    graph(observations.flip(0), masks.flip(0))  # must not disturb the first one's tape
    graph.compiled = False
    assert not is_compiled(graph, observations, masks)
    plain = graph(observations, masks)
    torch.testing.assert_close(compiled, plain, rtol=1e-4, atol=1e-4)
    directions = [torch.randn_like(output) for output in plain]
    gradients = (torch.autograd.grad(outputs, weights, directions) for outputs in (compiled, plain))
    for ours, theirs in zip(*gradients, strict=True):
        assert (ours - theirs).norm() <= theirs.norm() / 200
        assert theirs.any() or not masks.any()


def test_the_compiled_copy_is_that_of_todays_module():
    """If the test above passes after a change of module.py, give `COPIED_SOURCE` this value."""
    assert edits.source_hash(CardGraph) == edits.COPIED_SOURCE


def test_an_edit_of_the_file_counts_whatever_games_it_touches(scratch, monkeypatch):
    source = Path(module.__file__).read_text()
    edited = source.replace("inputs = pad(inputs,", "inputs = pad(inputs * self.game.copies,")
    (scratch / "edited_graph.py").write_text(edited)
    monkeypatch.syspath_prepend(scratch)
    for place in policy, module:
        monkeypatch.setattr(place, "CardGraph", importlib.import_module("edited_graph").CardGraph)
    settings = {"env.num_envs": 4, "ppo.batch_size": 64, "network.rounds": 1, "validation.deals": 1}
    run, given = train("mrs-mop", "run", steps=1, settings=settings), some_positions("mrs-mop")
    played = run.agent().logits_and_values(given[0].numpy(), given[1])[1]
    values = [
        kind.load("mrs-mop", "run")(*inputs("mrs-mop"))[1] for kind in (module.CardGraph, CardGraph)
    ]
    assert [np.allclose(played, one.detach(), atol=1e-5) for one in values] == [True, False]
    monkeypatch.undo()
    with pytest.raises(ValueError, match="trained with an edit"):
        load_agent("mrs-mop", scratch / "run")


@pytest.mark.parametrize(
    ("place", "name", "value"), [(layout, "SPLIT_COST", 0.0), (module, "relu", torch.tanh)]
)
def test_so_does_a_constant_or_a_function_that_is_replaced(place, name, value, monkeypatch):
    monkeypatch.setattr(place, name, value)
    assert not is_compiled(CardGraph("needle", 1), *inputs("needle"))


class Quiet(CardGraph):
    def hear(self, *given):
        return 0.5 * super().hear(*given)


def test_an_edit_takes_effect_wherever_it_is_made(monkeypatch):
    graph, given, hear = CardGraph.load("needle"), inputs("needle"), CardGraph.hear
    stock, edited = graph(*given)[1], Quiet.load("needle")(*given)[1]
    assert not torch.allclose(stock, edited, atol=0.1)
    graph.hear = lambda *given: 0.5 * hear(graph, *given)
    assert torch.equal(graph(*given)[1], edited)
    monkeypatch.setattr(CardGraph, "hear", lambda *given: 0.5 * hear(*given))
    assert torch.equal(CardGraph.load("needle")(*given)[1], edited)


def test_saved_weights_play_as_their_module_does(tmp_path, monkeypatch):
    def games(agent, **options):
        return evaluate(agent, "needle", deals=[10001], **options).games

    CardGraph.load("needle").save(tmp_path / "stock")
    assert games(tmp_path / "stock") == games("pretrained") == games(CardGraph.load("needle"))
    Quiet.load("needle").save(tmp_path / "subclass")
    with pytest.raises(ValueError, match="pass --network"):
        games(tmp_path / "subclass")
    quiet = games(tmp_path / "subclass", network=lambda *_: Quiet.load("needle"))
    assert quiet == games(Quiet.load("needle", tmp_path / "subclass")) != games("pretrained")
    hear = CardGraph.hear
    monkeypatch.setattr(CardGraph, "hear", lambda *given: 0.5 * hear(*given))
    CardGraph.load("needle").save(tmp_path / "edited")
    assert games(tmp_path / "edited") == quiet


def test_inputs_have_gradients():
    graph, (observations, masks) = CardGraph.load("needle").double(), inputs("needle")
    observations, step = observations[:1].double().requires_grad_(), torch.zeros(1, 1560)
    [gradient] = torch.autograd.grad(graph(observations, masks[:1])[1].sum(), observations)
    step[0, cell := layout.FIRST_INPUT + 1] = 1e-6
    change = graph(observations + step, masks[:1])[1] - graph(observations, masks[:1])[1]
    assert 0 != gradient[0, cell] == pytest.approx(change.item() / 1e-6, rel=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_onnxruntime_picks_the_same_moves(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    graph, (observations, masks) = CardGraph.load("needle-mini").eval(), inputs("needle-mini")
    rows = {0: torch.export.Dim.DYNAMIC}
    torch.onnx.export(
        graph, (observations[:2], masks[:2]), tmp_path / "a.onnx", dynamic_shapes=(rows, rows)
    )
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    logits, values = session.run(
        None, {"observations": observations.numpy(), "masks": masks.numpy()}
    )
    assert np.array_equal(
        logits.argmax(axis=1), load_agent("needle-mini")(observations.numpy(), masks.numpy())
    )
    assert values == pytest.approx(graph(observations, masks)[1].detach().numpy(), abs=1e-3)


def test_a_processor_without_fused_multiply_add_makes_no_library_call():
    code = """import numba, numpy as np
from solitaire_agents.networks.card_graph.compiled import simd
@numba.njit
def square(a):
    block = simd.load(a, 0, 0)
    simd.store(a, 0, 0, simd.multiply_add(block, block, simd.constant(1.0)))
square(a := np.full((1, 32), 3, np.float32))
print(a[0, 0], "fmaf" in "".join(square.inspect_asm().values()))"""
    assert python(code, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == "10.0 False"


def test_junk_observations_do_not_touch_the_rows_beside_them(game):
    agent, (observations, masks) = load_agent(game), some_positions(game)
    expected = agent.logits_and_values(observations.numpy(), masks)
    mixed = observations.numpy().copy()
    mixed[::2] = np.random.default_rng(0).choice([np.nan, -9, 0, 1, 9.5, 51, 1e9], mixed[::2].shape)
    for ours, clean in zip(agent.logits_and_values(mixed, masks), expected, strict=True):
        assert np.array_equal(ours[1::2], clean[1::2])


def test_the_order_of_the_columns_does_not_change_the_value():
    piles, agent = ["KS 3S", suit_run("S", "Q", "4"), "AS 2S"], load_agent("simple-simon")
    env, values = make("simple-simon", observation="features"), []
    for columns in piles, ["", *piles[::-1]]:
        observation, info = env.reset(options={"board": position("simple-simon", *columns).text()})
        values.append(agent.score(observation[None], info["action_mask"][None])[1].values[0])
    assert values[0] == pytest.approx(values[1])
