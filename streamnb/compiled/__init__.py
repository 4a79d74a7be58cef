"""What compiled code is built from. Nothing here knows of events or of Naive Bayes."""
