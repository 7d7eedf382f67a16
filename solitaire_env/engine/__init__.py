"""The compiled core: rules, deals, observations and rewards. Private to this project."""
