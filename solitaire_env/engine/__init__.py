"""The compiled engine, which plays any game from its rules record. It checks no input."""
