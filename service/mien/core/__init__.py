"""Plain values that every package shares. No I/O."""
