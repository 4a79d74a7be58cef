"""What users pass for one example or for many, laid out as documents for the one feature extractor."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from streamnb.errors import UnusableError
from streamnb.estimators import tables
from streamnb.features.arrays import Features
from streamnb.features.document import Fields
from streamnb.features.extractor import Extractor
from streamnb.mail.message import Mail, parse

Example = str | bytes | Fields | tuple[str, Fields]
Content = tuple[str | None, Mail | None, Fields | None]
Form = Literal["text", "features", "arrays"]
PART_DOCUMENTS = 2000  # bounds the extractor's working arrays, which are many times the size of the text


def content_of(x: Any) -> Content:
    if isinstance(x, dict):
        return None, None, x
    if isinstance(x, str):
        return x, None, None
    if isinstance(x, bytes):
        return None, parse(x), None
    if isinstance(x, Mapping):
        return None, None, x
    if isinstance(x, tuple) and len(x) == 2 and isinstance(x[0], str) and isinstance(x[1], Mapping):
        return x[0], None, x[1]
    raise UnusableError(f"an example cannot be a {type(x).__name__}; pass a text, a dict of features or a mail's bytes")


def form_of(x: Any) -> Form:
    return "features" if isinstance(x, Mapping) else "text"


def read_many(extractor: Extractor, kind: str, examples: Any) -> tuple[list[Features], Form]:
    """The features of a batch, in parts. Raises UnusableError, with the row, if any example does not suit."""
    (documents, form), parts = _documents(extractor, kind, examples), []
    while some := list(itertools.islice(documents, PART_DOCUMENTS)):
        parts.append(extractor.many(some))
        for at in np.flatnonzero(parts[-1].events["unusable"]).tolist():
            row = (len(parts) - 1) * PART_DOCUMENTS + at
            raise UnusableError(f"row {row}: {extractor.objection(tables.numbers_in(some[at]))}")
    return parts, form


def as_list(values: Any) -> list[Any]:
    """With plain Python values, whichever library's column this is."""
    if isinstance(values, list):
        return values
    column = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(column, nw.Series):
        return tables.cells_of(column)
    return list(values.tolist() if isinstance(values, np.ndarray) else values)


def _documents(extractor: Extractor, kind: str, examples: Any) -> tuple[Iterator[bytes], Form]:
    if isinstance(examples, str | bytes | Mapping):
        raise UnusableError("this is one example, where a batch is wanted; put it in a list")
    if sparse.issparse(examples):
        return tables.from_sparse(examples, range(examples.shape[1]), with_zeros=kind == "gaussian"), "arrays"
    if not isinstance(examples, list):
        frame = nw.from_native(examples, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return tables.from_frame(extractor, frame, with_zeros=kind == "gaussian"), "features"
        if isinstance(examples, np.ndarray) and examples.ndim == 2:
            return tables.from_array(extractor, np.asarray(examples)), "arrays"
        examples = as_list(examples)
    if examples and isinstance(examples[0], list | np.ndarray):
        return tables.from_array(extractor, np.array(examples, object)), "arrays"
    lay_out = extractor.document
    documents = [lay_out(x, None, None) if type(x) is str else lay_out(*content_of(x)) for x in examples]
    return iter(documents), form_of(examples[0] if examples else "")
