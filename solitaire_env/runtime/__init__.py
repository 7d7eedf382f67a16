"""Compiling, caching, memory, threads and random streams. Nothing here knows about cards."""
