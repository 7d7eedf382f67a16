"""Best-first search on the simulator, with no network. Usage: tree_search.py [GAME] [DEALS]"""

import heapq
import sys

import numpy as np

from solitaire_env import Simulator

simulator = Simulator(sys.argv[1] if len(sys.argv) > 1 else "freecell", reward="shaped")


def search(root, budget=200_000):
    """The actions of a win, or None. Each turn expands the 32 most rewarding positions at once."""
    frontier, seen = [(0.0, (), root)], set(simulator.keys([root]).tolist())
    while frontier and len(seen) < budget:
        best = [heapq.heappop(frontier) for _ in range(min(32, len(frontier)))]
        costs, lines, positions = zip(*best, strict=True)
        parents, actions = np.nonzero(simulator.masks(positions))
        children, rewards, over = simulator.step(np.array(positions)[parents], actions)
        won = simulator.won(children)
        for row, key in enumerate(simulator.keys(children).tolist()):
            line = (*lines[parents[row]], int(actions[row]))
            if won[row]:
                return line
            if key not in seen and not over[row]:
                seen.add(key)
                cost = costs[parents[row]] - rewards[row] + 0.01  # the last prefers short lines
                heapq.heappush(frontier, (cost, line, children[row]))
    return None


roots, wins = simulator.deal(range(10001, 10001 + int(sys.argv[2] if len(sys.argv) > 2 else 20))), 0
for root in roots:
    position = [root]
    for action in search(root) or ():
        position = simulator.step(position, [action])[0]
    wins += simulator.won(position)[0]
print(f"won {wins} of {len(roots)}")
