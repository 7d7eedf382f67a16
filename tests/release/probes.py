"""What a release does, seen only through what its manual shows.

Each probe takes arguments that JSON can hold, and gives a value that JSON can hold. A release's
`pins.json` lists calls of them with the values that it gave. They run in a copy of its folder.
Only those that use a torch module need torch.
"""

import hashlib
import inspect

import gymnasium as gym
import numpy as np
import typer

import solitaire_agents
import solitaire_env

FIRST_DEAL = 10001


def digest(*values):
    return hashlib.sha256(b"".join(map(_as_bytes, values))).hexdigest()[:16]


def _as_bytes(value):
    if isinstance(value, dict):
        return b"".join(key.encode() + _as_bytes(value[key]) for key in value)
    if isinstance(value, tuple | list) or getattr(value, "dtype", None) == np.dtype(object):
        return b"".join(map(_as_bytes, value))
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}".encode() + value.tobytes()
    return repr(value).encode()


def pick(masks, turn):
    """Allowed actions, chosen with no library's random numbers; now and then an illegal one."""
    preferences = (np.arange(masks.shape[-1]) + 7) * (turn + 3) % 101 + 1
    return (masks * preferences).argmax(-1) * (turn % 29 != 28)


def trajectories(env_id, options, moves):
    """Hashes of aimless games and of these moves in the single env, and of each autoreset mode."""
    env = gym.make(env_id, max_episode_steps=60, **options)
    space = env.observation_space
    seen = [space.low, space.high, int(env.action_space.n), env.reset(seed=1)]
    for turn in range(300):
        seen.append(env.step(pick(env.unwrapped.action_masks(), turn)))
        if seen[-1][2] or seen[-1][3]:
            seen += [env.unwrapped.board(), env.unwrapped.get_state()["seen"], env.reset()]
    env = env.unwrapped
    seen.append(env.reset(options={"deal": FIRST_DEAL}))
    seen += [env.step(env.move_to_action(move)) for move in moves]
    hashes = {"single": digest(*seen)}
    for mode in "NextStep", "SameStep", "Disabled":
        envs = gym.make_vec(env_id, 6, autoreset_mode=mode, max_episode_steps=50, **options)
        seen = [envs.reset(seed=2)]
        for turn in range(120):
            seen.append(envs.step(pick(envs.action_masks(), turn)))
            if mode == "Disabled" and (ended := seen[-1][2] | seen[-1][3]).any():
                seen.append(envs.reset(options={"reset_mask": ended}))
        hashes[mode] = digest(*seen)
    return hashes


def simulation(game):
    simulator = solitaire_env.Simulator(game, "shaped")
    positions = simulator.deal([10001, 10002, 10003, 2**70])
    seen = [simulator.rules]
    for turn in range(28):
        positions = positions[simulator.masks(positions).any(axis=1)]
        seen += [simulator.keys(positions), simulator.boards(positions)]
        seen += [simulator.observe(positions, kind) for kind in ("grid", "features", "cards")]
        seen.append(simulator.guess(seen[-1], seed=turn))
        seen.append(simulator.step(positions, pick(simulator.masks(positions), turn)))
        positions = seen[-1][0]
    return digest(*seen)


def starts(game):
    """Head starts, boards in turn, and the text of a position."""
    options = {"id": "Solitaire-v0", "num_envs": 4, "game": game, "render_mode": "ansi"}
    ahead = gym.make_vec(**options, head_start=[0, 1, 3])
    seen = [ahead.reset(seed=5), ahead.positions(), ahead.render()]
    boards = solitaire_env.Simulator(game).boards(ahead.positions())
    listed = gym.make_vec(**options, boards=boards[::-1], deal_order="sequential")
    return digest(*seen, listed.reset(seed=0))


def texts(game, moves):
    env = gym.make("SolitaireText-v0", game=game)
    return digest(env.reset(options={"deal": FIRST_DEAL}), *map(env.step, moves))


def deal_set(game, name):
    return digest(np.array(solitaire_env.deal_numbers(game, name)))


def saved_state(game, state):
    """The moves that pruning allows there, and the state as it is saved again."""
    env = gym.make("Solitaire-v0", game=game, prune=True).unwrapped
    mask = env.set_state(state)[1]["action_mask"]
    return {"allowed": np.flatnonzero(mask).tolist(), "state": env.get_state()}


def board(game, text):
    env = gym.make("Solitaire-v0", game=game).unwrapped
    env.reset(options={"board": text})
    return env.board()


def scores(game, weights):
    """An agent's logits and values for some first moves."""
    agent = solitaire_agents.load_agent(game, weights)
    envs = gym.make_vec(
        "Solitaire-v0", 3, game=game, observation=agent.observation, prune=agent.prune
    )
    observations, info = envs.reset(options={"deal": [10001, 10002, 10003]})
    masks = info["action_mask"].astype(bool)
    logits, values = agent.logits_and_values(observations, masks)
    return [*logits[masks].tolist(), *values.tolist()]


def greedy_games(game, weights):
    return digest(solitaire_agents.evaluate(weights, game, deals="10001-10004", prune=True).games)


def graph_outputs(game, weights, is_subclass):
    import torch

    from own_networks import Overriding

    graph = (Overriding if is_subclass else solitaire_agents.CardGraph).load(game, weights)
    simulator = solitaire_env.Simulator(game)
    positions = simulator.deal([10001, 10002])
    masks = torch.tensor(simulator.masks(positions))
    logits, values = graph(torch.tensor(simulator.observe(positions, "features")), masks)
    return [*logits[masks].tolist(), *values.tolist()]


def model_moves(game, path):
    """The game of a model that Stable-Baselines3 saved."""
    from sb3_contrib import MaskablePPO

    model = MaskablePPO.load(path)
    return solitaire_agents.evaluate(model, game, deals=[FIRST_DEAL], prune=True).games[0]["moves"]


def result_games(path):
    return digest(solitaire_agents.Evaluation.load(path).games)


def puzzles(game, which):
    """All but the prompts' wording, and what the first winning and losing moves earn."""
    seen = []
    for puzzle in solitaire_agents.load_puzzles(game, which):
        seen += [puzzle[key] for key in ("deal", "board", "winning", "losing", "line")]
        replies = [f"<answer>{puzzle[kind][0]}</answer>" for kind in ("winning", "losing")]
        columns = {key: [value] * 2 for key, value in puzzle.items()}
        seen.append(solitaire_agents.puzzle_reward(replies, **columns))
    return digest(*seen)


def public_names():
    """The parameters of what the reference shows: `__all__`, and the documented methods."""
    names = {}
    for package in solitaire_env, solitaire_agents:
        for name in package.__all__:
            found, path = getattr(package, name), f"{package.__name__}.{name}"
            names[path] = _parameters(found) if callable(found) else []
            for member in vars(found) if isinstance(found, type) else ():
                method = getattr(found, member, None)
                if inspect.isroutine(method) and method.__doc__ and member[0] != "_":
                    names[f"{path}.{member}"] = _parameters(method)
    return {path: found for path, found in names.items() if ".model_" not in path}


def _parameters(function):
    return [
        [one.name, one.kind.name, "required" if one.default is one.empty else repr(one.default)]
        for one in inspect.signature(function).parameters.values()
    ]


def commands():
    from solitaire_agents.cli import app

    return {
        name: {
            flag if one.param_type_name == "option" else f"argument {index}": (
                "required" if one.required else repr(one.default)
            )
            for index, one in enumerate(command.params)
            for flag in (*one.opts, *one.secondary_opts)
        }
        for name, command in typer.main.get_command(app).commands.items()
    }
