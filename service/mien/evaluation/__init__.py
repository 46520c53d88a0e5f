"""Data set readers, protocols and metrics. Training shares them; none needs torch."""
