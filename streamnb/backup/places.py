"""A model's places in its log, and how a new model takes them up."""

from collections.abc import Mapping

from streamnb import schema
from streamnb.config import Config
from streamnb.log.protocol import Log, Span, topic_of
from streamnb.stats import numbers
from streamnb.store.protocol import Commit, Store
from streamnb.worker.starts import NEW_TOPIC, new_mark


class Places:
    """The log's sources as they are now, and what the model in the store, if there is one, knows of them."""

    def __init__(self, config: Config, store: Store, log: Log) -> None:
        self._direct = config.topics.direct
        # In the order in which records of the same millisecond are learned: feedback after its event.
        self.topics = list(dict.fromkeys([*config.event_topics, self._direct, *config.inputs]))
        self.identities = {topic: identity for topic in self.topics if (identity := log.identity(topic))}
        self.spans: dict[str, Span] = {source: span for t in self.identities for source, span in log.spans(t).items()}
        offsets, known = store.tables(schema.OFFSETS, schema.TOPICS)
        self.old_offsets = dict(numbers(offsets))
        self.old_identities = {topic.decode(): identity.decode() for topic, identity in known.items()}

    def is_direct(self, source: str) -> bool:
        return topic_of(source) == self._direct

    def is_same(self, source: str, identities: Mapping[str, str]) -> bool:
        """Whether its topic is the one that had this identity, as far as that was noted."""
        topic = topic_of(source)
        return source in self.spans and identities.get(topic, self.identities[topic]) == self.identities[topic]

    def holds(self, source: str, offset: int, identities: Mapping[str, str]) -> bool:
        """Whether a model can have reached that offset in this very log."""
        return self.is_same(source, identities) and offset <= self.spans[source].end

    def commit(self, manifest: schema.Manifest, starts: Mapping[str, int]) -> Commit:
        """What a new model needs beside its tables, for workers to go on at `starts`."""
        commit = Commit()
        commit.put(schema.MODEL, manifest.fields())
        commit.put(schema.OFFSETS, starts)
        consumed = [source for source in starts if source in self.spans and not self.is_direct(source)]
        commit.put(schema.TOPICS, {topic: self.identities[topic] for topic in map(topic_of, consumed)})
        for source in consumed:
            suffix = b"" if self.is_same(source, self.old_identities) else NEW_TOPIC
            commit.put(schema.COMMITS, {source: new_mark() + suffix})
        return commit
