"""What comes out: predictions, outcomes and rejects."""

from typing import Literal

from msgspec import Struct

OutcomeName = Literal["learned", "relabelled", "forgotten", "confident", "duplicate", "overruled", "waiting", "unknown"]


class Prediction(Struct, omit_defaults=True, gc=False):
    id: str | None
    model: str
    label: str | None
    probabilities: dict[str, float]
    scores: dict[str, float]
    unsure: bool
    version: int
    outcome: OutcomeName | None = None
    explanation: "Explanation | None" = None


class Outcome(Struct, gc=False):
    id: str
    model: str
    outcome: OutcomeName


class Reject(Struct, omit_defaults=True):
    model: str
    topic: str
    partition: int
    offset: int
    cause: str
    original: str  # its start, readable
    original_base64: str
    truncated: bool = False  # the whole record would not fit; it is still at its position


class Reason(Struct):
    feature: str
    weight: float


class Explanation(Struct):
    """The weights, `others` and `bias` add up to the score of `label`."""

    label: str
    supporting: list[Reason]
    opposing: list[Reason]
    others: float
    bias: float


Result = Prediction | Outcome | Reject
