"""Training in several processes: the team, and how its members are started."""
