"""The card-graph network. `module.py` defines it; `compiled/` is a quick copy for the CPU."""
