"""No learning: any legal move, at random."""


def learn(task, seed):
    return "random"
