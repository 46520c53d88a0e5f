"""Who may call, and the log of who did."""
