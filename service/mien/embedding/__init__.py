"""Observations to vectors."""
