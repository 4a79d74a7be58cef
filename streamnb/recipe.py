"""What makes a model: its recipe and its settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

KindName = Literal["auto", "multinomial", "bernoulli", "complement", "gaussian"]
Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0, le=1e12)]
Positive = Annotated[float, Meta(gt=0, le=1e12)]


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    """What the counts mean. A model keeps its recipe for life."""

    kind: KindName = "auto"
    ngrams: Annotated[int, Meta(ge=1, le=4)] = 1
    tfidf: bool = False

    def __post_init__(self) -> None:
        if self.tfidf and self.kind not in ("multinomial", "complement"):
            raise ValueError(f"tfidf suits the multinomial and complement kinds, not {self.kind}")
        if self.ngrams > 1 and self.kind in ("auto", "gaussian"):
            raise ValueError(f"ngrams suits the multinomial, bernoulli and complement kinds, not {self.kind}")


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """What can change on a live model. The store keeps these too, so that every process agrees."""

    alpha: Amount = 1.0
    variance_floor: Amount = 1e-9
    priors: dict[str, Share] = {}
    costs: dict[str, dict[str, Amount]] = {}  # costs[truth][verdict]
    unsure_below: Share = 0.9
    feedback_complete: bool = False
    feedback_wait_seconds: Amount = 600
    feedback_window_days: Positive = 7
    undo_window_days: Positive = 30
    memory_mb: Positive = 1024

    def __post_init__(self) -> None:
        if sum(self.priors.values()) > 1 + 1e-6:
            raise ValueError("priors add up to more than 1")
