"""AlphaZero on the move list: a network that scores rows learns from mctx's Gumbel search.

The search's steps count against the budget, so it makes only a share of them as real moves.
"""

import functools

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import optax

ENVS, HORIZON, BATCHES, EPOCHS, SIMULATIONS, WIDTH = 64, 16, 8, 2, 6, 32
RATE, GAMMA, LAMBDA = 6e-3, 0.99, 0.85
ROWS, FIELDS = 32, 40  # of the move list
# Rescaling would make the least difference between two moves look large.
UNSCALED_VALUES = functools.partial(mctx.qtransform_completed_by_mix_value, rescale_values=False)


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

    table = observations.reshape(-1, ROWS, FIELDS)
    is_move = table[..., :1]
    rows = jax.nn.relu(layer("embed", table))
    logits = layer("logit", jax.nn.relu(layer("own", rows)))
    mean = (rows * is_move).sum(axis=1) / jnp.maximum(is_move.sum(axis=1), 1)
    values = layer("value", jax.nn.relu(layer("summary", mean)))
    return jnp.where(is_move > 0, logits, -1e9)[..., 0], values[:, 0]


def discounts(state):
    return GAMMA * ~(state.terminated | state.truncated)


def expand(env, network, key, actions, state):
    """mctx's model of the game is the game itself."""
    state = env.step(state, actions)
    logits, values = forward(network, state.observation)
    return mctx.RecurrentFnOutput(
        reward=state.rewards[:, 0], discount=discounts(state), prior_logits=logits, value=values
    ), state


def play(env, network, state, key):
    """Play by the search. Its policies and the games' returns are what the network learns."""

    def step(state, key):
        guess_key, search_key = jax.random.split(key)
        logits, values = forward(network, state.observation)
        # This keeps the search from seeing the unseen cards.
        guess = env.guess(state, jax.random.split(guess_key, ENVS))
        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=guess)
        search = mctx.gumbel_muzero_policy(
            network,
            search_key,
            root,
            functools.partial(expand, env),
            SIMULATIONS,
            invalid_actions=~state.legal_action_mask,
            max_num_considered_actions=4,
            qtransform=UNSCALED_VALUES,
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


def learn(task, seed):
    env = task.jax(observation="moves", reward="shaped", prune=True, auto_reset=True)
    updates = task.steps // (ENVS * HORIZON * (SIMULATIONS + 1))
    optimizer = optax.adam(optax.linear_schedule(RATE, 0, updates * BATCHES * EPOCHS))

    @jax.jit
    def update(network, moments, state, key):
        play_key, order_key = jax.random.split(key)
        state, games = play(env, network, state, play_key)

        def descend(learner, rows):
            network, moments = learner
            gradients = jax.grad(loss)(network, *(array[rows] for array in games))
            changes, moments = optimizer.update(gradients, moments)
            return (optax.apply_updates(network, changes), moments), None

        order = jax.random.permutation(order_key, jnp.tile(jnp.arange(ENVS * HORIZON), EPOCHS))
        batches = order.reshape(BATCHES * EPOCHS, -1)
        learner, _ = jax.lax.scan(descend, (network, moments), batches)
        return *learner, state

    network_key, env_key, learning_key = jax.random.split(jax.random.key(seed), 3)
    network = new_network(network_key)
    moments = optimizer.init(network)
    state = env.init(jax.random.split(env_key, ENVS))
    for key in jax.random.split(learning_key, updates):
        network, moments, state = update(network, moments, state, key)
    jax.block_until_ready(network)
    best_rows = jax.jit(lambda observations: forward(network, observations)[0].argmax(axis=1))

    def policy(observations, masks):
        """Batches are padded to one size, since JAX compiles again for each new one."""
        padded = np.pad(observations, ((0, -len(masks) % 512), (0, 0)))
        return np.asarray(best_rows(padded))[: len(masks)]

    return policy
