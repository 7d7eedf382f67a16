"""Masked PPO in TorchRL, with `CardGraph` on a mini game. Usage: torchrl_ppo.py [STEPS]"""

import sys

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import ExplorationType, GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from solitaire_agents import CardGraph, evaluate
from solitaire_env import VectorMaskInObservation


class Head(torch.nn.Module):
    """The network's logits (0) or its values (1), for batches with any number of axes."""

    def __init__(self, output):
        super().__init__()
        self.graph, self.output = CardGraph("needle-mini", rounds=2), output

    def forward(self, observations, masks):
        scores = self.graph(observations.flatten(0, -2), masks.flatten(0, -2))[self.output]
        return scores.reshape(*masks.shape[:-1], -1)


torch.manual_seed(0)
torch.set_num_threads(1)
# TorchRL resets the ended games itself, and looks for a bool mask called action_mask.
options = {"observation": "features", "reward": "shaped", "prune": True}
games = gym.make_vec("NeedleMini-v0", 64, autoreset_mode="Disabled", **options)
env = GymWrapper(VectorMaskInObservation(games, mask_dtype=bool), categorical_action_encoding=True)
env.set_seed(0)

policy, shown = Head(0), ["observation", "action_mask"]
actor = ProbabilisticActor(
    TensorDictModule(policy, shown, ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    default_interaction_type=ExplorationType.RANDOM,
    return_log_prob=True,
)
critic = TensorDictModule(Head(1), shown, ["state_value"])
advantages = GAE(gamma=0.99, lmbda=0.9, value_network=critic, deactivate_vmap=True)
ppo = ClipPPOLoss(actor, critic, normalize_advantage=True, functional=False)
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=2e-3)

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
for batch in Collector(env, actor, frames_per_batch=1024, total_frames=steps // 1024 * 1024):
    with torch.no_grad():
        batch = advantages(batch).reshape(-1)
    for rows in torch.randperm(len(batch)).split(256):
        losses = ppo(batch[rows])
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimizer.step()
    illegal = (~batch["action_mask"].gather(-1, batch["action"][..., None])).sum()
    print(f"{batch['next', 'done'].sum()} games ended, {illegal} illegal actions")
print(f"win rate {evaluate(policy.graph, 'needle-mini', deals='10001-10500').win_rate:.1%}")
