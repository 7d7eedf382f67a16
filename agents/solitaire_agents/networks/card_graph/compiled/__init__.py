"""The card-graph network, compiled for the CPU. It needs no torch.

`training/graph.py` holds the same network in a few lines of torch; read that one first.
"""
