"""Plain sb3-contrib, with worker processes and evaluation. Usage: sb3_plain.py [STEPS]"""

import sys

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

ENV_ID = "solitaire_env:Needle-v0"  # the prefix makes each worker import the package
OPTIONS = {"observation": "features", "reward": "shaped", "prune": True}

if __name__ == "__main__":
    env = make_vec_env(ENV_ID, 2, seed=0, env_kwargs=OPTIONS, vec_env_cls=SubprocVecEnv)
    held_out = OPTIONS | {"deals": "validation"}
    eval_env = make_vec_env(ENV_ID, 1, seed=0, env_kwargs=held_out, vec_env_cls=SubprocVecEnv)
    callback = MaskableEvalCallback(eval_env, eval_freq=256, n_eval_episodes=5)
    model = MaskablePPO("MlpPolicy", env, n_steps=256, n_epochs=2, seed=0)
    illegal = []

    def count(local, _):
        illegal.extend(info["illegal_action"] for info in local["infos"])
        return True

    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
    model.learn(steps, callback=[callback, ConvertCallback(count)])
    print(f"{len(illegal)} steps, {sum(illegal)} illegal actions")
    print(f"best mean reward {callback.best_mean_reward:.2f}")
    env.close()
    eval_env.close()
