"""PPO on the plain track, with a network that scores each move from its cards and their piles.

It brings two ideas of its own, and works both out from the "cards" observation. A card is described
by how it lies, and never by its number. And the learner pays itself for progress that it can see.
"""

import numpy as np
import torch
from torch import nn

ENVS, HORIZON, BATCH, WIDTH = 64, 16, 128, 48
RATE, GAMMA, LAMBDA, ENTROPY = 4e-3, 0.97, 0.8, 0.01
CARDS, FIELDS, IS_TOP = 52, 12, 8
RANK, SUIT = np.arange(CARDS + 1) % 13, np.arange(CARDS + 1) // 13  # the last is "no card"


def describe(observations, gone):
    """Each card's pile, the card below it, and how it lies; and each game's progress."""
    cards = observations.reshape(len(observations), CARDS, -1)
    pile, depth, below, above = (cards[..., field].astype(np.int64) for field in range(4))
    rank, suit = RANK[:CARDS], SUIT[:CARDS]
    gone_of_suit = (pile == gone).reshape(-1, 4, 13).sum(axis=-1)
    wait = rank - gone_of_suit[:, suit]
    gap = np.where(below == CARDS, 0, RANK[below] - rank)
    on_next = gap == 1
    on_lower = gap < 0
    on_own = on_next & (SUIT[below] == suit)
    on_own_colour = SUIT[below] // 2 == suit // 2
    is_face_down = cards[..., 4:].any(axis=-1)
    is_unseen = pile > gone
    progress = 1.0 * (pile == gone) - is_unseen + 0.4 * on_own + 0.3 * on_next - 0.3 * on_lower
    fields = [rank / 12, depth / 8, wait / 8, wait == 0, gap / 8, on_lower, on_next, on_own]
    fields += [above == CARDS, below == CARDS, on_own_colour, is_face_down]
    lying = np.stack(np.broadcast_arrays(*fields), axis=-1, dtype=np.float32)
    return (torch.tensor(pile), torch.tensor(below), torch.tensor(lying)), progress.sum(axis=1)


class Network(nn.Module):
    def __init__(self, targets):
        super().__init__()
        self.targets = targets
        self.card = nn.Sequential(nn.Linear(FIELDS, WIDTH), nn.ReLU())
        self.place = nn.Parameter(torch.zeros(targets + 3, WIDTH))
        self.pile = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.move = nn.Linear(6 * WIDTH + 3, 2 * WIDTH)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(2 * WIDTH, 1))
        self.value = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def forward(self, pile, below, lying, masks):
        """The log-probabilities of the allowed actions, their indices in the masks, and values."""
        cards = self.card(lying)
        members = nn.functional.one_hot(pile, len(self.place)).transpose(1, 2).float()
        piles = self.pile(members @ cards / 4 + self.place)
        whole = piles.mean(dim=1)
        tops = (members * lying[:, None, :, IS_TOP]).argmax(dim=2)
        game, action = masks.nonzero(as_tuple=True)
        card, target = action // self.targets, action % self.targets
        top, under = tops[game, target], below[game, card]
        has_top = (pile[game, top] == target)[:, None]
        has_under = (under < CARDS)[:, None]

        def pick(vectors, index):
            return vectors.flatten(0, 1).index_select(0, game * vectors.shape[1] + index)

        parts = [
            pick(cards, card),
            pick(cards, under % CARDS) * has_under,
            pick(cards, top) * has_top,
            pick(piles, pile[game, card]),
            pick(piles, target),
            whole.index_select(0, game),
            has_top,
            has_top & (top == card + 1)[:, None],  # it joins its own suit
            has_top & (top % 13 < card % 13)[:, None],  # it covers a lower rank
        ]
        logits = self.score(self.move(torch.cat(parts, dim=1)))[:, 0].clamp(-30, 30)
        totals = torch.zeros(len(masks)).index_add(0, game, logits.exp())
        return logits - totals[game].log(), (game, action), 4 * self.value(whole)[:, 0]


def best(scores, indices, shape):
    """Each game's action with the highest score."""
    return torch.full(shape, -torch.inf).index_put(indices, scores).numpy().argmax(axis=1)


def update(network, optimizer, rollout):
    """One epoch of PPO."""
    for rows in torch.randperm(ENVS * HORIZON).split(BATCH):
        *shown, masks, actions, old, advantages, returns = (array[rows] for array in rollout)
        logs, (game, action), values = network(*shown, masks)
        chosen = action == actions[game]
        ratios = (logs[chosen] - old[game[chosen]]).exp()
        advantages = (advantages - advantages.mean())[game[chosen]] / (advantages.std() + 1e-6)
        gain = torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages).mean()
        entropy = -(logs.exp() * logs).sum() / BATCH
        optimizer.zero_grad()
        (0.5 * (values - returns).square().mean() - gain - ENTROPY * entropy).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()


def learn(task, seed):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    envs = task.make_vec(ENVS, reward="win", prune=True, autoreset_mode="SameStep")
    gone = envs.rules["columns"] + (envs.rules["reserve"] != "none")  # the pile of cards that left
    network = Network(envs.single_action_space.n // CARDS)
    optimizer = torch.optim.Adam(network.parameters(), RATE, fused=True)
    observations, info = envs.reset(seed=1000 * seed)
    shown, progress = describe(observations, gone)
    while task.spent + ENVS * HORIZON <= task.steps:
        steps, outcomes = [], []
        for _ in range(HORIZON):
            masks = torch.tensor(info["action_mask"] != 0)
            with torch.no_grad():
                logs, indices, values = network(*shown, masks)
            gumbel_noise = -torch.empty_like(logs).exponential_().log()
            actions = best(logs + gumbel_noise, indices, masks.shape)
            is_chosen = indices[1] == torch.tensor(actions)[indices[0]]
            steps.append((*shown, masks, torch.tensor(actions), logs[is_chosen]))
            observations, wins, terminated, truncated, info = envs.step(actions)
            shown, reached = describe(observations, gone)
            goes_on = ~(terminated | truncated)
            rewards = 0.1 * (reached - progress) * goes_on + 2 * wins
            outcomes.append((values, torch.tensor(rewards).float(), torch.tensor(goes_on)))
            progress = reached
        with torch.no_grad():
            later = ahead = network(*shown, torch.tensor(info["action_mask"] != 0))[2]
        for step, (values, rewards, goes_on) in reversed(list(enumerate(outcomes))):
            later = rewards + GAMMA * goes_on * (LAMBDA * later + (1 - LAMBDA) * ahead)
            steps[step] += (later - values, later)
            ahead = values
        optimizer.param_groups[0]["lr"] = RATE * (1 - task.spent / task.steps)
        update(network, optimizer, [torch.cat(arrays) for arrays in zip(*steps, strict=True)])

    @torch.no_grad()
    def policy(observations, masks):
        logs, indices, _ = network(*describe(observations, gone)[0], torch.tensor(masks))
        return best(logs, indices, masks.shape)

    return policy
