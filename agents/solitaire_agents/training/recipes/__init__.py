"""The record of a run, and how flags, files and defaults become one. It needs no torch."""
