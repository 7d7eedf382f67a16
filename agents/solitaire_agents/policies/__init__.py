"""What a policy is, the agents that ship, and finding one by its name."""
