"""Make the shipped `test` puzzles again. They are stored without their prompts."""

from solitaire_agents.evaluation.journal import Journal
from solitaire_agents.puzzles.lines import shipped_path, write_puzzles
from solitaire_agents.puzzles.making import make_puzzles
from solitaire_env.games import find_game
from solitaire_env.runtime.threads import usable_cores

GAMES = ("simple-simon", "needle", "simple-simon-mini", "needle-mini", "freecell")
COUNT = 300

if __name__ == "__main__":
    for game in map(find_game, GAMES):
        puzzles = make_puzzles(game, COUNT, "test", 0, usable_cores(), Journal(None))
        write_puzzles(shipped_path(game), puzzles)
