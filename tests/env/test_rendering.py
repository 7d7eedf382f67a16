import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from PIL import Image

import reference
from reference import ENV_IDS, position, suit_run
from solitaire_env.rendering import faces
from solitaire_env.rendering.sprite import Sprite
from support import examples, make, make_at, play, positions


def gold(frame):
    return (frame == faces.GOLD).all(axis=-1).sum()


def test_ansi_is_the_board(game):
    start = reference.deal(game, 1)
    assert make_at(start, render_mode="ansi").render() == start.text()


def test_every_card_looks_different_in_both_visible_strips():
    cards = np.zeros((52, faces.HEIGHT, faces.WIDTH, 3), np.uint8)
    for card, frame in enumerate(cards):
        faces.face(card, False).put(frame, (0, 0))
    for strips in cards[:, :25], cards[:, :, :25]:
        assert len({strip.tobytes() for strip in strips}) == 52


def test_a_sprite_blends_as_pillow_does():
    rng = np.random.default_rng(0)
    pixels, frame = (rng.integers(256, size=s, dtype=np.uint8) for s in [(9, 7, 4), (20, 20, 3)])
    pixels[::2, :, 3] = 255
    picture, expected = Image.fromarray(pixels), Image.fromarray(frame.copy())
    expected.paste(picture, (3, 5), picture)
    Sprite(picture).put(frame, (3, 5))
    assert np.array_equal(frame, expected)


@pytest.mark.parametrize(
    ("start", "move"),
    [
        (reference.deal("simple-simon", 1), "9C-6"),
        (position("simple-simon", "KS", suit_run("S", "Q")), "QS-1"),
        (reference.deal("needle", 1), "6H-R"),
        (position("needle", "KS"), "KS-F"),
    ],
)
def test_the_last_move_is_marked(start, move):
    env = make_at(start, render_mode="rgb_array")
    before = env.render()
    play(env, move)
    assert gold(before) == 0 < gold(env.render())
    assert (before.shape, before.dtype) == ((752, 896, 3), np.uint8)


def test_the_longest_column_fits():
    column = f"AH 2H 3H 4H 5H 6H 7H KH {suit_run('S', 'Q')}"
    start = position("simple-simon", column, "KS QH JH TH 9H 8H")
    frame = make_at(start, render_mode="rgb_array").render()
    assert (frame[-10:] == frame[0, 0]).all()
    assert (frame[-30] != frame[0, 0]).any()


@pytest.mark.filterwarnings("error", "ignore:pkg_resources", "ignore::DeprecationWarning")
def test_every_mode_passes_the_checker_and_a_window_can_be_copied(game, monkeypatch):
    pygame = pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("solitaire_env.rendering.RENDER_FPS", 1000)
    check_env(make(game))
    env = make_at(reference.deal(game, 1), render_mode="human")
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert np.array_equal(shown, make_at(reference.deal(game, 1), render_mode="rgb_array").render())
    assert copy.deepcopy(env).board() == env.board()
    env.close()
    assert not pygame.display.get_init()


@pytest.mark.parametrize("vector", [False, True])
def test_record_video(tmp_path, vector):
    pytest.importorskip("moviepy")
    if vector:
        env = gym.make_vec(ENV_IDS["needle"], 2, render_mode="rgb_array")
        env = gym.wrappers.vector.RecordVideo(env, str(tmp_path / "videos"))
    else:
        env = gym.make(ENV_IDS["needle"], render_mode="rgb_array")
        env = gym.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    env.reset(seed=0)
    env.step(env.unwrapped.action_masks().argmax(axis=-1))
    env.close()
    [video] = (tmp_path / "videos").glob("*.mp4")
    assert video.stat().st_size > 5000


@examples(25)
@given(positions())
def test_any_rules_are_drawn_with_every_card_in_the_picture(here):
    frame = make_at(here, render_mode="rgb_array").render()
    assert frame.shape[0] % 16 == frame.shape[1] % 16 == 0
    assert (frame[-10:] == frame[0, 0]).all() and (frame[:, -10:] == frame[0, 0]).all()


def test_a_frame_says_its_deal_and_its_move():
    env, frames = make("needle", render_mode="rgb_array"), []
    for options in {"deal": 1}, {"board": reference.deal("needle", 1).text()}:
        env.reset(options=options)
        frames.append(env.render())
    play(env, "JD-1")  # illegal, so nothing but the count changes
    assert len({frame.tobytes() for frame in (*frames, env.render())}) == 3
