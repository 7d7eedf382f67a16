"""Masked PPO in one file, on the vector env. Usage: cleanrl_ppo.py [STEPS] [GAME]"""

import sys

import gymnasium as gym
import torch
from torch import nn
from torch.distributions import Categorical

from solitaire_agents import CardGraph, evaluate

TOTAL_STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000
GAME = sys.argv[2] if len(sys.argv) > 2 else "needle-mini"
ENVS, HORIZON, MINIBATCH = 128, 16, 256
GAMMA, LAMBDA, CLIP, ENTROPY = 0.99, 0.9, 0.2, 0.01

torch.manual_seed(0)
torch.set_num_threads(1)
envs = gym.make_vec(
    "solitaire_env:Solitaire-v0",
    ENVS,
    game=GAME,
    observation="features",
    reward="shaped",
    prune=True,
    autoreset_mode="SameStep",
)
network = CardGraph(GAME, rounds=2)
optimizer = torch.optim.Adam(network.parameters(), lr=2e-3)


def policy_and_value(observations, masks):
    logits, values = network(torch.as_tensor(observations), torch.as_tensor(masks).bool())
    return Categorical(logits=logits, validate_args=False), values


def value(observations):
    masks = torch.zeros(len(observations), envs.single_action_space.n, dtype=torch.bool)
    return network(torch.as_tensor(observations), masks)[1]


observations, info = envs.reset(seed=0)
for step in range(0, TOTAL_STEPS, ENVS * HORIZON):
    rollout, scores, illegal = [], [], 0
    with torch.no_grad():
        for _ in range(HORIZON):
            seen, masks = torch.as_tensor(observations), torch.as_tensor(info["action_mask"]).bool()
            policy, values = policy_and_value(seen, masks)
            actions = policy.sample()
            observations, rewards, terminated, truncated, info = envs.step(actions.numpy())
            rewards, done = torch.as_tensor(rewards).float(), terminated | truncated
            for slot in (truncated & ~terminated).nonzero()[0]:  # the game itself could go on
                rewards[slot] += GAMMA * value(info["final_obs"][slot][None])[0]
            illegal += info["illegal_action"].sum()
            scores += info["final_info"]["score"][done].tolist() if done.any() else []
            going = torch.as_tensor(~done)
            rollout.append((seen, masks, actions, policy.log_prob(actions), values, rewards, going))
        *batch, values, rewards, going = map(torch.stack, zip(*rollout, strict=True))
        advantages, ahead = torch.zeros_like(values), 0
        next_values = torch.cat([values[1:], value(observations)[None]])
        for t in reversed(range(HORIZON)):
            surprise = rewards[t] + GAMMA * going[t] * next_values[t] - values[t]
            advantages[t] = ahead = surprise + GAMMA * LAMBDA * going[t] * ahead

    batch = [part.flatten(0, 1) for part in (*batch, advantages, advantages + values)]
    for rows in torch.randperm(ENVS * HORIZON).split(MINIBATCH):
        seen, masks, actions, old_log_probs, advantage, returns = (part[rows] for part in batch)
        policy, values = policy_and_value(seen, masks)
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        ratio = (policy.log_prob(actions) - old_log_probs).exp()
        gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        loss = (0.5 * (values - returns) ** 2 - gain - ENTROPY * policy.entropy()).mean()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()
    score = sum(scores) / max(len(scores), 1)
    print(f"{step + ENVS * HORIZON} steps, mean score {score:.2f}, {illegal} illegal actions")
print(f"win rate {evaluate(network, GAME, deals='10001-10500').win_rate:.1%}")
