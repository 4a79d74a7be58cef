"""The stated limits. Each is far above real use, and input past one is refused by its name."""

EVENT_BYTES = 16 * 2**20
KEY_BYTES = 64 * 2**10
TEXT_CHARACTERS = 2_000_000
FEATURES = 100_000
FEATURE_NAME_CHARACTERS = 1_000
NESTING = 32
ID_CHARACTERS = 1_000
LABEL_CHARACTERS = 200
CLASSES = 1_000
VOTES = 10_000

# Up to these sizes the sums stay exact, so that a forget leaves nothing behind.
COUNT = 1e15
NUMBER = 1e24
