"""Training batches. Batch n depends on the seed and n alone, so a resumed run repeats exactly."""
