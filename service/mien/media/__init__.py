"""Bytes to an upright RGB image, or to frames."""
