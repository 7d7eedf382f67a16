"""Open a dataset of `solitaire-env dataset`, and replay it. Usage: minari_replay.py [DATASET_ID]"""

import sys

import minari
import numpy as np

dataset = minari.load_dataset(sys.argv[1] if len(sys.argv) > 1 else "solitaire/needle/games-v0")
env, wins = dataset.recover_environment(), 0
for episode in dataset:
    observation, info = env.reset(options={"deal": episode.infos["deal"][0]})
    for step, action in enumerate(episode.actions):
        assert np.array_equal(observation, episode.observations[step])
        assert np.array_equal(info["action_mask"], episode.infos["action_mask"][step])
        observation, reward, _, _, info = env.step(action)
        assert reward == episode.rewards[step]
    wins += info["is_success"]
print(f"replayed {dataset.total_episodes} episodes, {wins} won")
