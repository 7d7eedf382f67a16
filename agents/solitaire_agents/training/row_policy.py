"""A policy for `MaskablePPO` on the move list, which scores every row with one small network."""

from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn


class _RowScorer(nn.Module):
    def __init__(self, rows: int, fields: int, width: int) -> None:
        super().__init__()
        self.shape = rows, fields
        self.embed = nn.Sequential(nn.Linear(fields, width), nn.ReLU())
        self.own = nn.Linear(width, width)
        self.context = nn.Linear(width, width)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(width, 1))
        self.critic = nn.Sequential(nn.Linear(fields, width), nn.ReLU())
        self.summary = nn.Sequential(nn.Linear(width, width), nn.ReLU())

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's logit, and the position's vector for the value."""
        table = observations.reshape(-1, *self.shape)
        is_move = table[..., 0] > 0
        owner = is_move.nonzero()[:, 0]  # the position that each move belongs to
        moves = table[is_move]

        def mean(vectors: Tensor) -> Tensor:
            sums = vectors.new_zeros(len(table), vectors.shape[1]).index_add(0, owner, vectors)
            return sums / is_move.sum(dim=1, keepdim=True).clamp(min=1)

        embedded = self.embed(moves)
        scores = self.score(self.own(embedded) + self.context(mean(embedded))[owner])
        logits = scores.new_zeros(is_move.shape).masked_scatter(is_move, scores)
        return logits, self.summary(mean(self.critic(moves)))

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[1]


class MoveListPolicy(MaskableActorCriticPolicy):
    """Scores each row of `"moves"` beside the rows' mean. `width` is the size of its layers."""

    def __init__(self, *arguments: Any, width: int = 64, **options: Any) -> None:
        self.width = width
        super().__init__(*arguments, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        rows = int(self.action_space.n)  # type: ignore[attr-defined]
        self.mlp_extractor = _RowScorer(rows, self.features_dim // rows, self.width)  # type: ignore[assignment]
        self.action_net = nn.Identity()
        self.value_net = nn.Linear(self.width, 1)
        options: dict[str, Any] = self.optimizer_kwargs | {"lr": lr_schedule(1)}
        self.optimizer = self.optimizer_class(self.parameters(), **options)
