"""Each goal is a ratio to a peer or a floor, measured in the same run. `python -m benchmarks --help` says how."""
