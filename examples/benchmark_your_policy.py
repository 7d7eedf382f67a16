"""Benchmark a policy of your own against the pretrained agent."""

import sys

import numpy as np

from solitaire_agents import compare, evaluate


def foundations_first(observations, masks):
    """Play to a foundation if possible, else to a column, else to the reserve."""
    targets = np.arange(masks.shape[1]) % 11
    preference = np.select([targets == 10, targets == 9], [3, 1], default=2)
    return (masks * preference).argmax(axis=1)


deals = sys.argv[1] if len(sys.argv) > 1 else "validation"
mine = evaluate(foundations_first, "needle", deals=deals)
print(compare([mine, evaluate("pretrained", "needle", deals=deals)]))
