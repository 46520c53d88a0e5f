"""The enrolled people, and the indexes that search them."""
