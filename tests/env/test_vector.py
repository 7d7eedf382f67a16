import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import reference
from reference import ENV_IDS
from solitaire_env import MaskInObservation, Simulator, VectorMaskInObservation
from support import make, random_actions


def native(game, count=5, **options):
    return gym.make_vec(ENV_IDS[game], count, **options)


def synchronous(game, mode, count=5, **options):
    return gym.make_vec(ENV_IDS[game], count, "sync", {"autoreset_mode": mode}, **options)


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list | tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def play_alike(ours, theirs, mode, steps=150):
    """Step both, with some illegal actions. Returns how many games ended."""
    rng, ended = np.random.default_rng(0), 0
    assert_same(ours.reset(seed=7), theirs.reset(seed=7))
    for _ in range(steps):
        actions = random_actions(ours.unwrapped.action_masks(), rng)
        actions[rng.random(len(actions)) < 0.03] = 0
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        done = result[2] | result[3]
        ended += done.sum()
        if mode is AutoresetMode.DISABLED and done.any():
            options = {"reset_mask": done}
            assert_same(ours.reset(options=options), theirs.reset(options=dict(options)))
    return ended


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prune": True, "observation": "features", "reward": "shaped"},
        {"illegal_action": "terminate", "observation": "grid", "deals": [46, 1, 10**25]},
    ],
)
def test_native_equals_sync(game, mode, options):
    options = options | {"max_episode_steps": 40}
    ours, theirs = native(game, autoreset_mode=mode, **options), synchronous(game, mode, **options)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert ours.observation_space.sample() in ours.observation_space
    assert play_alike(ours, theirs, mode) > 10


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_wrapper_equals_wrapped_single_envs(game, mode):
    keys = {"observation_key": "obs", "mask_key": "mask", "mask_dtype": bool}
    ours = VectorMaskInObservation(native(game, autoreset_mode=mode, prune=True), **keys)
    theirs = synchronous(game, mode, prune=True, wrappers=[lambda e: MaskInObservation(e, **keys)])
    assert play_alike(ours, theirs, mode) > 5
    observation, info = ours.reset()
    assert observation in ours.observation_space
    assert np.array_equal(observation["mask"], info["action_mask"])


def test_the_single_wrapper_can_be_made_again_from_its_spec(game):
    env = gym.make(MaskInObservation(gym.make(ENV_IDS[game]), "observations").spec)
    assert env.reset()[0].keys() == {"observations", "action_mask"}


def test_threads_change_nothing(game):
    one, three = (native(game, 1000, prune=True, num_threads=threads) for threads in (1, 3))
    assert play_alike(one, three, None, steps=60) > 500


def test_returned_arrays_are_never_overwritten(game):
    env, rng = native(game, autoreset_mode="SameStep", prune=True), np.random.default_rng(0)
    env.reset(seed=0)
    kept, copies = [], []
    for step in range(90):
        result = env.step(random_actions(env.action_masks(), rng))
        kept.append(
            [result, result[0][1:], np.asarray(memoryview(result[4]["action_mask"]))][step % 3]
        )
        copies.append(copy.deepcopy(kept[-1]))
    assert_same(kept, copies)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda actions: actions[:-1],
        lambda actions: actions[:, None],
        lambda actions: actions.astype(float),
        lambda actions: actions > 0,
        lambda actions: [*actions[:-1], -1],
        lambda actions: [*actions[:-1], 572],
        lambda actions: [*actions[:-1], 2**70],
        lambda actions: [*actions[:-1], 0],
    ],
)
def test_a_bad_batch_moves_no_slot(game, spoil):
    env = native(game, illegal_action="raise", render_mode="ansi")
    env.reset(options={"deal": 1})
    before = env.render()
    with pytest.raises((TypeError, ValueError)):
        env.step(spoil(env.action_masks().argmax(axis=1)))
    assert env.render() == before


def test_read_only_and_strided_actions_work(game):
    env = native(game)
    env.reset(options={"deal": 1})
    actions = np.broadcast_to(env.action_masks()[0].argmax().astype(np.uint16), 5)
    assert not env.step(actions)[4]["illegal_action"].any()


def test_each_slot_takes_its_own_deal_board_or_seed(game):
    env, deals = native(game, 2, render_mode="ansi"), [3, 10**19]
    boards = tuple(reference.deal(game, deal).text() for deal in deals)
    assert env.reset(options={"deal": deals})[1]["deal"].tolist() == [3, -1]
    assert env.render() == boards
    env.reset(options={"board": boards[::-1]})
    assert env.render() == boards[::-1]
    assert env.reset(seed=[None, 2**64])[1]["deal"][1] == make(game).reset(seed=2**64)[1]["deal"]
    with pytest.raises(ValueError, match="each of 2 slots"):
        env.reset(options={"deal": [1, 2, 3]})


def test_slots_share_out_the_deals_in_turn(game):
    env = native(game, 3, deals=range(1, 8), deal_order="sequential")
    dealt = [env.reset(seed=seed)[1]["deal"].tolist() for seed in (0, None, None, 0)]
    assert dealt == [[1, 2, 3], [4, 5, 6], [7, 1, 2], [1, 2, 3]]


@pytest.mark.parametrize(("options", "ends"), [({}, [500]), ({"max_episode_steps": -1}, [])])
def test_the_step_limit(options, ends):
    env = native("needle", 1, **options)
    env.reset(options={"deal": 1})
    assert [step for step in range(1, 600) if env.step([0])[3][0]] == ends


def test_without_autoreset_an_ended_game_must_be_reset():
    env = native("simple-simon", 2, autoreset_mode="Disabled")
    env.reset(options={"deal": [1, 46]})
    env.step([0, 0])
    with pytest.raises(gym.error.ResetNeeded, match="slot 1"):
        env.step([0, 0])
    assert native("needle").metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP


def steps_of(env):
    return [env.step(env.action_masks().argmax(axis=1))[0] for _ in range(60)]


def test_a_copy_with_read_only_buffers_goes_on(game):
    env, buffers = native(game, prune=True), []
    env.reset(seed=0)
    data = pickle.dumps(env, 5, buffer_callback=buffers.append)
    twin = pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])
    assert data_equivalence(steps_of(twin), steps_of(env))


def send_steps(env, queue):
    queue.put(steps_of(env))


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_a_threaded_env_works_in_a_child_process(method):
    env, context = native("needle", num_threads=2), multiprocessing.get_context(method)
    env.reset(seed=0)
    steps_of(env)
    queue = context.Queue()
    context.Process(target=send_steps, args=(env, queue), daemon=True).start()
    assert data_equivalence(queue.get(timeout=120), steps_of(env))


def test_a_seed_may_be_an_array_of_no_axes():
    deals = [native("needle", 4).reset(seed=seed)[1]["deal"].tolist() for seed in (5, np.array(5))]
    assert deals[0] == deals[1] and len(set(deals[0])) == 4


def test_the_deals_follow_np_random():
    env, dealt = native("needle", 3), []
    env.reset(seed=0)
    for seed in (1, 1, 2):
        env.np_random = np.random.default_rng(seed)
        dealt.append(env.reset()[1]["deal"].tolist())
    assert dealt[0] == dealt[1] != dealt[2] and len(set(dealt[0])) == 3


def test_threads_that_step_one_env_take_turns():
    env = native("needle", 200, prune=True, render_mode="ansi")
    env.reset(seed=0)

    def step(seed):
        rng = np.random.default_rng(seed)
        for _ in range(150):
            observations = env.step(random_actions(env.action_masks(), rng))[0]
        return observations

    with ThreadPoolExecutor(3) as pool:
        for observations in pool.map(step, range(3), timeout=120):
            assert len(Simulator("needle").keys(observations)) == 200  # which checks them


def test_huge_numbers_are_taken_or_named():
    assert not native("needle", max_episode_steps=2**70).reset()[1]["is_success"].any()
    with pytest.raises(ValueError, match="num_envs can be at most"):
        native("needle", 10**9)
