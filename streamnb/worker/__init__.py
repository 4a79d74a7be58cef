"""The worker: consume, classify, learn, publish."""
