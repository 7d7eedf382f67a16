import runpy

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from solitaire_agents import benchmark
from solitaire_env.jax import make
from support import ROOT, python

DEALS = [10001, 10002, 10003, 10004, 10005, 10006]
MOVES = {"observation": "moves", "reward": "shaped", "prune": True}


def random_games(env, state, steps):
    def step(state, key):
        actions = jax.random.categorical(key, -1e9 * ~state.legal_action_mask)
        state = jax.vmap(env.step)(state, actions)
        return state, (actions, state.replace(_packed=None))

    return jax.jit(lambda: jax.lax.scan(step, state, jax.random.split(jax.random.key(0), steps)))()


def same(first, second):
    return jax.tree.all(jax.tree.map(np.array_equal, first, second))


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("freecell", {}),
        ("needle", MOVES),
        ("needle-mini", {"observation": "grid", "reward": "win"}),
        ("klondike", {"observation": "features", "reward": "shaped", "prune": True}),
        ("spider", {"prune": True}),
    ],
)
def test_its_games_equal_those_of_gym_make_and_stay_ended(game, options):
    env, single = make(game, **options), gym.make("Solitaire-v0", game=game, **options)
    first = jax.vmap(env.init_deal)(jnp.array(DEALS))
    actions, states = jax.device_get(random_games(env, first, single.spec.max_episode_steps + 2)[1])
    assert (env.num_actions, env.observation_shape) == (
        single.action_space.n,
        single.observation_space.shape,
    )
    for slot, deal in enumerate(DEALS):
        shown, _ = single.reset(options={"deal": deal})
        assert np.array_equal(shown, first.observation[slot])
        terminated = truncated = False
        for turn, action in enumerate(actions[:, slot]):
            reward = 0
            if not (terminated or truncated):
                shown, reward, terminated, truncated, info = single.step(int(action))
            state = jax.tree.map(lambda array, at=(turn, slot): array[at], states)
            assert np.array_equal(state.observation, shown)
            assert np.array_equal(
                state.legal_action_mask, info["action_mask"] | terminated | truncated
            )
            assert (state.terminated, state.truncated) == (terminated, truncated)
            assert (state.is_success, state.deal, state.current_player) == (
                info["is_success"],
                deal,
                0,
            )
            assert state.rewards.tolist() == [np.float32(reward)]
        assert terminated or truncated


def test_any_leading_axes_give_the_same_and_a_state_can_be_stepped_twice():
    env = make("needle", **MOVES)
    keys, actions = jax.random.split(jax.random.key(0), (2, 3)), jnp.arange(6).reshape(2, 3)
    state = jax.vmap(jax.vmap(env.init))(keys)
    following = jax.jit(jax.vmap(jax.vmap(env.step)))(state, actions, keys)
    assert len(set(state.deal.ravel().tolist())) == 6 and state.deal.min() >= 10**6
    assert same(state, env.init(keys)) and same(following, env.step(state, actions))
    one = env.step(env.init(jax.random.key_data(keys[1, 2])), 5)
    assert same(one, jax.tree.map(lambda array: array[1, 2], following))


@pytest.mark.parametrize("action", [-1, 0, 10**6])
def test_an_illegal_action_ends_the_game(action):
    env = make("needle")
    first = env.init_deal(1)
    state = env.step(env.step(first, action), first.legal_action_mask.argmax())
    assert state.terminated and not state.is_success and state.legal_action_mask.all()
    assert np.array_equal(state.observation, first.observation)


def test_auto_reset_reports_the_old_game_and_shows_the_new():
    env = make("needle-mini", prune=True, auto_reset=True, deals="10001-10050")
    _, (_, states) = random_games(env, env.init(jax.random.split(jax.random.key(0), 8)), 200)
    fresh = env.init_deal(states.deal[states.terminated])
    assert states.is_success.sum() > 5 and len(set(fresh.deal.tolist())) > 10
    assert np.array_equal(fresh.observation, states.observation[states.terminated])
    assert np.array_equal(fresh.legal_action_mask, states.legal_action_mask[states.terminated])


@pytest.mark.parametrize(("game", "options"), [("klondike", MOVES), ("spider", {"prune": True})])
def test_a_guess_looks_the_same_and_turns_up_other_cards(game, options):
    env = make(game, **options)
    state, _ = random_games(env, env.init_deal(jnp.array(DEALS)), 3)
    guess = jax.jit(jax.vmap(env.guess))
    keys = [jax.random.split(jax.random.key(seed), 6) for seed in range(2)]
    guessed = guess(state, keys[0])
    assert same(guessed.replace(_packed=None), state.replace(_packed=None))
    assert same(guess(guessed, keys[1]), guess(state, keys[1]))  # nothing of the truth is left
    ends = [random_games(env, one, 60)[0].observation for one in (state, guessed)]
    assert not np.array_equal(*ends)


def test_a_tampered_state_is_refused():
    env, rng = make("needle", **MOVES), np.random.default_rng(0)
    state = env.init_deal(1)
    for name, words in state._packed._asdict().items():
        noise = rng.integers(2**32, size=words.shape, dtype=np.uint32)
        for changed in words + 1, words * 0, noise:
            tampered = state.replace(_packed=state._packed._replace(**{name: changed}))
            with pytest.raises(Exception, match="this state has been changed"):
                jax.block_until_ready(env.step(tampered, 0))
    with pytest.raises(Exception, match="an env with other options"):
        jax.block_until_ready(make("freecell", **MOVES).step(state, 0))
    assert not env.step(state, 0).terminated


def test_bad_numbers_are_named():
    env = make("needle")
    for number in 0, 2**31, np.array([2**32 + 5]):
        with pytest.raises(ValueError, match="a deal's number is from 1"):
            env.init_deal(number)
    with pytest.raises(TypeError, match="an action must be an integer"):
        env.step(env.init_deal(1), 1.5)


def test_nothing_else_imports_jax():
    code = """import sys, gymnasium as gym, solitaire_agents
gym.make("solitaire_env:NeedleMoves-v0").reset()
solitaire_agents.evaluate("random", "needle", deals=[10001])
print("jax" in sys.modules)"""
    assert python(code) == "False"


def test_a_tasks_steps_are_counted_under_scan_and_stop_at_the_budget(scratch):
    def learn(task, seed):
        env = task.jax(observation="moves", auto_reset=True)
        state = jax.vmap(env.init)(jax.random.split(jax.random.key(seed), 10))
        assert state.deal.min() >= 1_000_000
        actions = np.zeros((7, 10), np.int32)
        play = jax.jit(
            lambda state: jax.lax.scan(lambda *given: (env.step(*given), None), state, actions)[0]
        )
        for done in 70, 140:
            state = jax.block_until_ready(play(state))
            assert task.spent == done
        return lambda observations, masks: masks.argmax(axis=1)

    trial = {"games": "needle", "seeds": 1, "deals": 5}
    assert benchmark(learn, "run", steps=140, **trial).runs[0].observation == "moves"
    with pytest.raises(ValueError, match=r"^the run is over its budget"):
        benchmark(learn, "over", steps=100, **trial)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda task: task.jax(deals="test"), "only train deals"),
        (lambda task: task.jax().init_deal(1), "only train deals"),
        (lambda task: task.jax(observation="moves"), "plain track"),
        (lambda task: task.jax(head_start=1), "plain track"),
        (
            lambda task: task.jax().guess(task.jax().init_deal(10**6), jax.random.key(0)),
            "plain track",
        ),
    ],
)
def test_a_task_gives_jax_no_test_deal_and_no_help(use, message, scratch):
    with pytest.raises(Exception, match=message):  # JAX wraps the errors of a callback
        benchmark(
            lambda task, seed: jax.block_until_ready(use(task)),
            "run",
            track="plain",
            games="klondike",
        )


def test_alphazero_counts_its_search(scratch):
    learn = runpy.run_path(str(ROOT / "baselines" / "alphazero.py"))["learn"]
    report = benchmark(learn, "run", games="klondike", seeds=1, steps=7168, deals=5)
    assert report.steps == 64 * 16 * (6 + 1)
