"""The job record and the queue."""
