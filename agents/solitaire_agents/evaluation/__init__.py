"""Playing and solving sets of deals, and what is made of the results."""
