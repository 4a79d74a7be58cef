"""The scanner checks no bounds, so it is fuzzed in arrays that are barely large enough, with guards round them."""

import itertools
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from streamnb.features.arrays import EVENT, ITEM, Features, joined, named
from streamnb.features.ascii import STRIDE
from streamnb.features.characters import GAP, LETTER, Characters, auto_role
from streamnb.features.extractor import Extractor
from streamnb.features.scanner import SEEN, scan
from streamnb.mail.message import Mail
from streamnb.recipe import Recipe

GUARD = 0xA5
pieces = (
    st.text() | st.text("ab1 !é漢ﷺ😀\0\u0301İß_") | st.builds(str.__mul__, st.text(max_size=3), st.integers(0, 300))
)
texts = st.lists(pieces, max_size=4).map("".join)
values = st.none() | st.booleans() | st.integers() | st.floats() | pieces
fields = st.dictionaries(
    st.text(), st.recursive(values, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=5)
)
mails = st.builds(
    Mail, st.just(""), st.fixed_dictionaries({"from": texts, "subject": texts}), texts, st.lists(texts, max_size=2)
)
contents = st.tuples(texts, st.none(), st.none() | fields) | st.tuples(st.none(), mails, st.none())


def read(recipe, text=None, features=None):
    extractor = Extractor(recipe)
    return listed(extractor.many([extractor.document(text, None, features)]))[0]


def listed(features):
    spans = features.events[["start", "end"]].tolist()
    return [{features.name(at): features.items["value"][at] for at in range(*span)} for span in spans]


@settings(max_examples=300)
@given(text=texts, ngrams=st.integers(1, 4))
def test_textbook_features_are_scikit_learns(text, ngrams):
    expected = Counter(CountVectorizer(ngram_range=(1, ngrams)).build_analyzer()(text))
    assert read(Recipe("multinomial", ngrams), text) == expected


@pytest.mark.parametrize("recipe", [Recipe("auto"), Recipe("bernoulli", 3)], ids=["auto", "bernoulli"])
@settings(max_examples=150)
@given(contents=st.lists(contents, min_size=1, max_size=3), start=st.integers(0, 60))
def test_the_scanner_stays_inside_its_arrays(recipe, contents, start):
    extractor = Extractor(recipe)
    documents = [extractor.document(*content) for content in contents]
    expected, text = listed(extractor.many(documents)), b"\xff".join([*documents, bytes(STRIDE)])
    for short in ("items", "names"):
        size, written = start, -1
        while written < 0:
            sizes = {"items": 4 * len(text) + STRIDE, "names": 60 * len(text) + 200, short: size}
            blocks = [
                np.full(n + 512, GUARD, np.uint8)
                for n in (ITEM.itemsize * sizes["items"], sizes["names"], 2 * SEEN.itemsize * sizes["items"])
            ]
            items, names, seen = (block[256:-256] for block in blocks)
            out = Features(np.zeros(len(documents), EVENT), items.view(ITEM), names)
            work = extractor._work._replace(seen=seen.view(SEEN), place=np.zeros(4, np.int64))
            written = scan(text, extractor._rules, work, out)
            assert all((block[:256] == GUARD).all() and (block[-256:] == GUARD).all() for block in blocks)
            size += 1 + size // 8
        assert listed(out) == expected


@settings(max_examples=20)
@given(contents=st.lists(contents, min_size=2, max_size=6))
def test_a_batch_that_outgrows_its_arrays_or_meets_a_new_script_reads_as_its_events_do_alone(contents):
    extractor = Extractor(Recipe())
    documents = [extractor.document(*content) for content in contents] * 40
    extractor._density, extractor._characters = (0, 0), Characters(auto_role)
    assert (
        listed(extractor.many(documents))
        == [listed(extractor.many([one]))[0] for one in documents[: len(contents)]] * 40
    )


@settings(max_examples=300)
@given(text=st.lists(st.text("aZ9_ .,é漢€😀", min_size=20, max_size=70) | st.text(), max_size=5).map("".join))
def test_the_auto_kind_finds_words_by_their_characters_roles_wherever_a_stride_ends(text):
    extractor = Extractor(Recipe())
    folded, words = extractor.document(text, None, None).lower().decode(), set()
    for role, run in itertools.groupby(folded, auto_role):
        if role != GAP:
            characters = "".join(run)
            words |= {characters} if role == LETTER else set(characters)
    derived = re.compile(r".+ .+|.+\*|#.+|length:\d+")
    assert {name for name in read(Recipe(), text) if not derived.fullmatch(name)} == words


@given(content=contents)
def test_a_feature_has_the_hash_of_its_name_whether_read_alone_or_loaded_from_the_store(content):
    extractor = Extractor(Recipe())
    features = extractor.one(extractor.document(*content))
    (names,) = listed(features)
    loaded = named("".join(name + "\0" for name in names).encode())
    assert loaded.items["hash"].tolist() == features.items["hash"][: len(names)].tolist()


def test_what_the_auto_kind_reads_in_a_text():
    assert set(read(Recipe(), "Cruise £49")) == {"cruise", "£", "49", "cruis*", "#99", "^ cruise", "cruise £", "£ 99"}


def test_nested_objects_flatten_a_list_is_a_set_and_null_is_missing():
    fields = {"a": {"b": 2, "c": None}, "tags": ["x", 7, "x", {"k": True}], "new": True, "zero": 0}
    listed_values = {"tags=x": 1, "tags=7": 1, "tags.k=true": 1}
    assert read(Recipe("multinomial"), features=fields) == {"a.b": 2, "new": 1, "zero": 0} | listed_values
    bins = {"a.b~2^(0*4)", "a.b~2^(1/1)", "a.b~2^(4/4)", "a.b~2^(16/16)"}
    assert set(read(Recipe(), features=fields)) == {"new=true", "zero=0", *bins, *listed_values}


def test_a_batch_without_content_does_not_make_the_next_one_outgrow_its_arrays():
    extractor = Extractor(Recipe())
    extractor.many([b""] * 10_000)
    items = extractor.many([b"some ordinary words, number %d" % n for n in range(20_000)]).items
    assert len(items.base) < 2 * len(items)


@pytest.mark.parametrize("more", [1, 3000], ids=["in spare room", "copied"])
def test_joined_features_are_those_of_the_parts_which_stay_as_they_were(more):
    extractor = Extractor(Recipe())
    parts = [extractor.many([b"word%d and more" % n for n in range(count)]) for count in (5, more, 2)]
    before = list(map(listed, parts))
    for order in ([0, 1, 2], [0, 2, 1]):
        assert listed(joined([parts[at] for at in order])) == [event for at in order for event in before[at]]
    assert list(map(listed, parts)) == before
