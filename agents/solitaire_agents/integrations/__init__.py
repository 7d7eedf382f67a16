"""Other libraries, each behind an extra."""
