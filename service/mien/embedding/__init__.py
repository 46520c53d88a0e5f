"""Pictures and walks to vectors."""
