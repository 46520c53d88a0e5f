"""Incremental learning of gait covariates: iLGaCo, and the methods that it is compared with."""
