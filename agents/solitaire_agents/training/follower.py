"""A process that `train` starts. Its arguments are its team, and the user's network and reward."""

import os
import shutil
import sys
import threading
import traceback


def main(folder: str, rank: str, size: str, network: str, reward: str) -> None:
    def end_with_leader() -> None:
        os.read(0, 1)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    threading.Thread(target=end_with_leader, daemon=True).start()

    from solitaire_agents.policies.importing import import_named
    from solitaire_agents.training.learner import follow
    from solitaire_agents.training.workers.processes import joined_team
    from solitaire_env.errors import UserError

    try:
        with (team := joined_team(folder, int(rank), int(size))).reporting():
            follow(team, *(import_named(name) if name else None for name in (network, reward)))
    except UserError:  # which the leader reports
        pass
    except Exception:
        traceback.print_exc()
        os._exit(1)
    threading.Event().wait()  # until the leader ends it, and for that alone it must not look dead


if __name__ == "__main__":
    main(*sys.argv[1:])
