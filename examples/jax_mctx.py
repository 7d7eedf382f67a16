"""A network learns Needle from mctx's search, as in AlphaZero. Usage: jax_mctx.py [MOVES]"""

import sys

import jax
import jax.numpy as jnp
import mctx
import optax

from solitaire_env.jax import make

MOVES = int(sys.argv[1]) if len(sys.argv) > 1 else 150_000
ENVS, HORIZON, BATCHES, SIMULATIONS, WIDTH = 64, 16, 8, 6, 32
GAMMA, LAMBDA = 0.99, 0.85
OPTIONS = {"observation": "moves", "reward": "shaped", "prune": True}

env = make("needle", **OPTIONS, auto_reset=True)
FIELDS = env.observation_shape[0] // env.num_actions
UPDATES = MOVES // (ENVS * HORIZON)
optimizer = optax.adam(optax.linear_schedule(6e-3, 0, UPDATES * BATCHES))


def new_layer(key, inputs, outputs, gain=1.4):
    return gain * jax.random.normal(key, (inputs, outputs)) / inputs**0.5, jnp.zeros(outputs)


def new_network(key):
    keys = jax.random.split(key, 5)
    return {
        "embed": new_layer(keys[0], FIELDS, WIDTH),
        "own": new_layer(keys[1], WIDTH, WIDTH),
        "logit": new_layer(keys[2], WIDTH, 1, gain=0.01),
        "summary": new_layer(keys[3], WIDTH, WIDTH),
        "value": new_layer(keys[4], WIDTH, 1, gain=0.1),
    }


def forward(network, observations):
    """A logit for each row of the move list, and a value from the rows' mean."""

    def layer(name, inputs):
        weights, bias = network[name]
        return inputs @ weights + bias

    table = observations.reshape(-1, env.num_actions, FIELDS)
    is_move = table[..., :1]
    rows = jax.nn.relu(layer("embed", table))
    logits = layer("logit", jax.nn.relu(layer("own", rows)))
    mean = (rows * is_move).sum(axis=1) / jnp.maximum(is_move.sum(axis=1), 1)
    values = layer("value", jax.nn.relu(layer("summary", mean)))
    return jnp.where(is_move > 0, logits, -1e9)[..., 0], values[:, 0]


def discounts(state):
    return GAMMA * ~(state.terminated | state.truncated)


def expand(network, key, actions, state):
    """mctx's model of the game is the game itself."""
    state = env.step(state, actions)
    logits, values = forward(network, state.observation)
    return mctx.RecurrentFnOutput(
        reward=state.rewards[:, 0], discount=discounts(state), prior_logits=logits, value=values
    ), state


def play(network, state, key):
    """Play by the search. Its policies and the games' returns are what the network learns."""

    def step(state, key):
        guess_key, search_key = jax.random.split(key)
        logits, values = forward(network, state.observation)
        # Needle has no unseen cards. In a game that has, this keeps the search from seeing them.
        guess = env.guess(state, jax.random.split(guess_key, ENVS))
        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=guess)
        search = mctx.gumbel_muzero_policy(
            network,
            search_key,
            root,
            expand,
            SIMULATIONS,
            invalid_actions=~state.legal_action_mask,
            max_num_considered_actions=4,
        )
        following = env.step(state, search.action)
        earned = values, following.rewards[:, 0], discounts(following)
        return following, (state.observation, search.action_weights, earned)

    def step_back(later, now):
        values, rewards, discount = now
        returns = rewards + discount * later
        return LAMBDA * returns + (1 - LAMBDA) * values, returns

    state, (*shown, earned) = jax.lax.scan(step, state, jax.random.split(key, HORIZON))
    last = forward(network, state.observation)[1]
    _, returns = jax.lax.scan(step_back, last, earned, reverse=True)
    return state, [array.reshape(-1, *array.shape[2:]) for array in (*shown, returns)]


def loss(network, observations, policies, returns):
    logits, values = forward(network, observations)
    return (optax.softmax_cross_entropy(logits, policies) + (values - returns) ** 2).mean()


@jax.jit
def update(network, moments, state, key):
    play_key, order_key = jax.random.split(key)
    state, games = play(network, state, play_key)

    def learn(learner, rows):
        network, moments = learner
        gradients = jax.grad(loss)(network, *(array[rows] for array in games))
        changes, moments = optimizer.update(gradients, moments)
        return (optax.apply_updates(network, changes), moments), None

    order = jax.random.permutation(order_key, ENVS * HORIZON).reshape(BATCHES, -1)
    learner, _ = jax.lax.scan(learn, (network, moments), order)
    return *learner, state


@jax.jit
def greedy_win_rate(network):
    """On 500 validation deals, which training never draws."""
    plain = make("needle", **OPTIONS)

    def move(state):
        return plain.step(state, forward(network, state.observation)[0].argmax(axis=1))

    def goes_on(state):
        return ~(state.terminated | state.truncated).all()

    first = plain.init_deal(jnp.arange(10001, 10501))
    return jax.lax.while_loop(goes_on, move, first).is_success.mean()


network = new_network(jax.random.key(0))
moments = optimizer.init(network)
state = env.init(jax.random.split(jax.random.key(1), ENVS))
print(f"untrained {greedy_win_rate(network):.1%}")
for key in jax.random.split(jax.random.key(2), UPDATES):
    network, moments, state = update(network, moments, state, key)
print(f"win rate {greedy_win_rate(network):.1%}")
