"""Steps a CPU second of `solitaire_env.jax`, beside pgx's 2048.

Both play random legal games in 1,024 envs, under one `scan`, and start a new game when one ends.
The actions are recorded first, and only their replay is timed.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import pgx
from pgx.experimental import auto_reset

from solitaire_agents.evaluation.tables import Table
from solitaire_env.jax import make

ENVS, STEPS, PAIRS = 1024, 200, 7


def replay(init: Any, step: Any) -> Callable[[], float]:
    first = jax.vmap(init)(jax.random.split(jax.random.key(0), ENVS))
    keys = jax.random.split(jax.random.key(1), (STEPS, ENVS))

    def record(state: Any, keys: Any) -> Any:
        actions = jax.random.categorical(keys[0], -1e9 * ~state.legal_action_mask)
        return jax.vmap(step)(state, actions, keys), actions

    _, plan = jax.lax.scan(record, first, keys)

    @jax.jit
    def play(state: Any) -> Any:
        def one(state: Any, turn: Any) -> Any:
            return jax.vmap(step)(state, *turn), None

        return jax.lax.scan(one, state, (plan, keys))[0]

    def run() -> float:
        began = time.process_time()
        jax.block_until_ready(play(first))
        return ENVS * STEPS / (time.process_time() - began)

    run()
    return run


if __name__ == "__main__":
    peer = pgx.make("2048")
    theirs = replay(peer.init, auto_reset(peer.step, peer.init))
    cases = {"Needle": {}, "Needle, the move list": {"observation": "moves", "prune": True}}
    rows = [["pgx, 2048", f"{statistics.median(theirs() for _ in range(PAIRS)):,.0f}", "1.00"]]
    for name, options in cases.items():
        env = make("needle", auto_reset=True, **options)
        ours = replay(env.init, env.step)
        pairs = [(ours(), theirs()) for _ in range(PAIRS)]
        rate = statistics.median(own for own, _ in pairs)
        ratio = statistics.median(own / other for own, other in pairs)
        rows.append([name, f"{rate:,.0f}", f"{ratio:.2f}"])
    print(Table(["Env", "Steps a CPU second", "Times pgx"], rows).markdown())
