"""Networks of a user's own, as programs written for a release have them."""

import torch

import solitaire_agents


class Overriding(solitaire_agents.CardGraph):
    """The steps that the manual lets a subclass override, with their arguments."""

    def embed(self, inputs):
        return super().embed(inputs)

    def hear(self, index, cards, in_play, pile, below, above):
        return super().hear(index, cards, in_play, pile, below, above)

    def pool(self, cards, in_play, movable):
        return super().pool(cards, in_play, movable)

    def score_moves(self, rows, actions, cards, position, tops, below):
        return super().score_moves(rows, actions, cards, position, tops, below)


class PerCard(torch.nn.Module):
    """The network of the stored runs that have one of the user's own."""

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.card = torch.nn.Linear(observation_space.shape[0] // 52, int(action_space.n) // 52)

    def forward(self, observations, masks):
        logits = self.card(observations.reshape(len(observations), 52, -1)).flatten(1)
        return logits, logits.mean(dim=1)
