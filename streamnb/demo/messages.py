"""A generated stream of short messages. It shows the machinery, and says nothing about accuracy on real mail."""

import itertools
import random
from collections.abc import Iterator

PHRASES = {
    "personal": "are we still on for dinner|mum says hello|happy birthday|the kids loved the beach|see you at the pub"
    "|miss you lots|how was your holiday|can you feed the cat|lovely photos of the wedding|fancy lunch on sunday",
    "work": "the meeting has moved|please review the draft|agenda for the project|the deadline is friday"
    "|notes from the client call|the budget needs approval|slides are attached|the release is blocked|quarterly report",
    "orders": "your order has shipped|here is your receipt|the parcel is out for delivery|your refund is on its way"
    "|track your package|payment received|your booking is confirmed|the return label is ready",
    "spam": "win a free cruise|claim your prize now|you are a lucky winner|cheap pills with no prescription"
    "|double your bitcoin|urgent verify your password|free cash bonus|click here to get rich|exclusive casino offer",
}
NEUTRAL = "thanks|let me know|more soon|today|this week|call me|see below|just a reminder|good news|one more thing"
SHARES = (30, 32, 16, 22)
CYCLE, CAMPAIGN = 8000, range(2500, 3700)  # in each cycle, spam poses as other mail for a while: that is drift


def messages(seed: int = 0) -> Iterator[tuple[str, str]]:
    """Text and label, without end."""
    rng, labels = random.Random(seed), list(PHRASES)
    phrases = {label: text.split("|") for label, text in PHRASES.items()}
    for number in itertools.count():
        (label,) = rng.choices(labels, SHARES)
        is_posing = label == "spam" and number % CYCLE in CAMPAIGN
        strays = 0.9 if is_posing else 0.1
        sources = [rng.choice(labels[:3]) if rng.random() < strays else label for _ in range(rng.randint(2, 4))]
        parts = [rng.choice(phrases[source]) for source in sources] + rng.sample(NEUTRAL.split("|"), rng.randint(0, 2))
        rng.shuffle(parts)
        yield ", ".join(parts), label
