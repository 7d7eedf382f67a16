"""PPO learns Needle, all in compiled JAX code. Usage: jax_ppo.py [STEPS]"""

import sys

import jax
import jax.numpy as jnp
import optax

from solitaire_env.jax import make

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 500_000
ENVS, HORIZON, BATCHES, EPOCHS, WIDTH = 128, 32, 8, 2, 32
GAMMA, LAMBDA, CLIP = 0.99, 0.85, 0.2
OPTIONS = {"observation": "moves", "reward": "shaped", "prune": True}

env = make("needle", **OPTIONS, auto_reset=True)
FIELDS = env.observation_shape[0] // env.num_actions
UPDATES = STEPS // (ENVS * HORIZON)
optimizer = optax.adam(optax.linear_schedule(6e-3, 0, UPDATES * EPOCHS * BATCHES))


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


def play(network, state, key):
    """A rollout of each env, with its advantages."""

    def step(state, key):
        logits, values = forward(network, state.observation)
        actions = jax.random.categorical(key, logits)
        log_probs = jax.nn.log_softmax(logits)[jnp.arange(ENVS), actions]
        following = env.step(state, actions)
        ended = following.terminated | following.truncated
        made = state.observation, actions, log_probs
        return following, (made, values, following.rewards[:, 0], ended)

    def step_back(later, now):
        later_advantages, later_values = later
        values, rewards, ended = now
        advantages = rewards + GAMMA * ~ended * (later_values + LAMBDA * later_advantages) - values
        return (advantages, values), advantages

    state, (made, values, *earned) = jax.lax.scan(step, state, jax.random.split(key, HORIZON))
    last = jnp.zeros(ENVS), forward(network, state.observation)[1]
    _, advantages = jax.lax.scan(step_back, last, (values, *earned), reverse=True)
    rollout = *made, advantages, advantages + values
    return state, jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), rollout)


def loss(network, observations, actions, old_log_probs, advantages, returns):
    logits, values = forward(network, observations)
    log_probs = jax.nn.log_softmax(logits)[jnp.arange(len(actions)), actions]
    ratios = jnp.exp(log_probs - old_log_probs)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gains = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    return 0.25 * ((values - returns) ** 2).mean() - gains.mean()


@jax.jit
def update(network, moments, state, key):
    play_key, *order_keys = jax.random.split(key, 1 + EPOCHS)
    state, rollout = play(network, state, play_key)

    def learn(learner, rows):
        network, moments = learner
        gradients = jax.grad(loss)(network, *(array[rows] for array in rollout))
        changes, moments = optimizer.update(gradients, moments)
        return (optax.apply_updates(network, changes), moments), None

    order = jnp.stack([jax.random.permutation(key, ENVS * HORIZON) for key in order_keys])
    learner, _ = jax.lax.scan(learn, (network, moments), order.reshape(EPOCHS * BATCHES, -1))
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
