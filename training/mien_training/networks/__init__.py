"""Networks only: none knows its data, loss or optimiser."""
