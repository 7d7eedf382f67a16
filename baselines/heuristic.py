"""No learning: the shipped rules of thumb."""


def learn(task, seed):
    return "heuristic"
