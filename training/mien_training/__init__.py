"""Trains and exports the models that Mien serves."""
