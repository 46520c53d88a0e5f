"""Drawn people, for trying Mien without anyone's photos."""
