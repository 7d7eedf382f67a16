"""The program of a process that `train` starts. Its arguments are its place in the team."""

import os
import shutil
import sys
import threading
import traceback

from solitaire_agents.training.trainer import train_with_leader
from solitaire_agents.training.workers.processes import local_team
from solitaire_agents.training.workers.users_code import UsersCode
from solitaire_env.errors import UserError


def main(folder: str, rank: str, size: str) -> None:
    def end_with_leader() -> None:
        os.read(0, 1)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    threading.Thread(target=end_with_leader, daemon=True).start()
    # It waits for a leader that is suspended, as by Ctrl-Z, for however long.
    team = local_team(folder, int(rank), int(size), gives_up=False)
    try:
        with team.at_work():
            train_with_leader(team, UsersCode.unpacked(team.broadcast_text("code")))
    except UserError:  # which the leader reports
        pass
    except Exception:
        traceback.print_exc()
        os._exit(1)
    threading.Event().wait()  # until the leader ends it, and for that alone it must not look dead


if __name__ == "__main__":
    main(*sys.argv[1:])
