"""A batch of records in; results and one commit out. Start at `Engine.process` in engine.py."""
