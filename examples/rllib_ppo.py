"""PPO in RLlib, with `CardGraph` and remote runners. Usage: rllib_ppo.py [STEPS] [RAY_ADDRESS]"""

import sys

import gymnasium as gym
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.tune import register_env

from solitaire_agents import CardGraph, evaluate, ray_cluster
from solitaire_env import MaskInObservation

GAME, BATCH = "needle-mini", 2048


def make_env(_config):
    # Workers do not see the driver's registrations; the id's prefix makes them import the package.
    options = {"observation": "features", "reward": "shaped", "prune": True}
    env = gym.make("solitaire_env:Solitaire-v0", game=GAME, **options)
    return MaskInObservation(env, "observations", "action_mask")


class CardGraphModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.graph = CardGraph(GAME, rounds=2)

    def _forward(self, batch, **_):
        shown = batch[Columns.OBS]
        logits, values = self.graph(shown["observations"], shown["action_mask"].bool())
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: values}

    def compute_values(self, batch, embeddings=None):
        return self._forward(batch)[Columns.EMBEDDINGS] if embeddings is None else embeddings


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
with ray_cluster(sys.argv[2] if len(sys.argv) > 2 else "local"):
    register_env(GAME, make_env)
    algorithm = (
        PPOConfig()
        .environment(GAME)
        .env_runners(num_env_runners=2, num_envs_per_env_runner=32, num_cpus_per_env_runner=0.5)
        .rl_module(rl_module_spec=RLModuleSpec(CardGraphModule))
        .training(train_batch_size_per_learner=BATCH, minibatch_size=256, num_epochs=2, lr=3e-3)
        .training(lambda_=0.9, clip_param=0.2, entropy_coeff=0.01, use_kl_loss=False, grad_clip=0.5)
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(0, steps, BATCH):
        sampled = algorithm.train()["env_runners"]
        print(f"{sampled['num_env_steps_sampled_lifetime']:.0f} steps")
    graph = CardGraph(GAME, rounds=2)
    graph.load_state_dict(algorithm.get_module().graph.state_dict())
    algorithm.stop()
result = evaluate(graph, GAME, deals="10001-10500")
print(f"mean score {result.mean_score:.1f}, win rate {result.win_rate:.1%}")
