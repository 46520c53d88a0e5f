"""Mien says which enrolled person a photo or a walk shows."""

__version__ = "0.1.0"
