import os
import time


def last_move(observations, masks):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def last_listed(prompts):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return [prompt.split()[-1] for prompt in prompts]
