"""The benchmark of methods: what a way of learning wins after a fixed number of steps."""
