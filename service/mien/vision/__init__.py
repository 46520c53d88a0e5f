"""Media to observations."""
