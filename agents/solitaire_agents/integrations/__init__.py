"""Ray and Minari, each behind an extra."""
