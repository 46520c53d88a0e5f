"""Turns a run into a bundle, and checks it against PyTorch."""
