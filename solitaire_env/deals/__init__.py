"""The sets of deals, and lists of deals."""

from solitaire_env.deals.lists import Deals, chosen_deals, read_deals
from solitaire_env.deals.sets import DEAL_SETS, TIERS, checked_deal, deal_numbers, known_deals
from solitaire_env.engine.slots import NO_DEAL

__all__ = [
    "DEAL_SETS",
    "NO_DEAL",
    "TIERS",
    "Deals",
    "checked_deal",
    "chosen_deals",
    "deal_numbers",
    "known_deals",
    "read_deals",
]
