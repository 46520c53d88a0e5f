"""Teaching the models new covariates, and switching between model versions."""
