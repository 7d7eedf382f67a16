"""The card-graph network, compiled for the CPU. It needs no torch.

`../module.py` holds the same network in a page of torch; read that one first.
"""
