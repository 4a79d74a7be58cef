"""Arrays, sparse matrices and data frames as documents (features/document.py), with no Python loop over their cells.

A row is read as the dict from its columns' names to its values. An array's columns are named 0, 1 and so on.
"""

import itertools
import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from streamnb.compiled.jit import Array
from streamnb.errors import UnusableError
from streamnb.features.document import NUMBERS
from streamnb.features.extractor import Extractor

_HEAD = struct.Struct("=Bq")


def from_array(extractor: Extractor, array: Array) -> Iterator[bytes]:
    if array.ndim != 2:
        raise UnusableError("the rows differ in length, or are nested; pass a table, or a list of dicts")
    if array.dtype.kind in "iuf":
        return _from_numbers(array, range(array.shape[1]))
    return map(b"".join, zip(*(_from_cells(extractor, *column) for column in enumerate(array.T.tolist())), strict=True))


def from_sparse(matrix: Any, columns: Sequence[Any], *, with_zeros: bool) -> Iterator[bytes]:
    """Cells that are not stored are left out, as words that a text lacks are, unless zeros are measurements."""
    matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    if with_zeros:
        yield from _from_numbers(matrix.toarray(), columns)
        return
    used, places = np.unique(matrix.indices, return_inverse=True)
    names = np.array([_name(columns[column]) for column in used.tolist()], object)[places].tolist()
    values = matrix.data.tobytes()
    for start, end in itertools.pairwise(matrix.indptr.tolist()):
        yield b"".join([_HEAD.pack(NUMBERS, end - start), values[8 * start : 8 * end], *names[start:end]])


def from_frame(extractor: Extractor, frame: nw.DataFrame[Any], *, with_zeros: bool) -> Iterator[bytes]:
    native = frame.to_native()
    if frame.columns and hasattr(native, "sparse"):  # all its columns are, as river's BagOfWords makes them
        return from_sparse(_stored_cells(native), frame.columns, with_zeros=with_zeros)
    numeric = [dtype.is_numeric() for dtype in frame.schema.values()]
    places = np.flatnonzero(numeric).tolist()
    if frame.implementation.is_pandas_like():  # whose columns may have names of any type, and nulls of their own
        numbers = native.iloc[:, places].to_numpy(np.float64, na_value=np.nan)
    else:
        numbers = frame[:, places].to_numpy() if places else np.empty((len(frame), 0))
    sections = [_from_numbers(numbers, list(itertools.compress(frame.columns, numeric)))]
    for name, is_numeric in zip(frame.columns, numeric, strict=True):
        if not is_numeric:
            sections.append(_from_cells(extractor, name, cells_of(frame.get_column(name))))
    return map(b"".join, zip(*sections, strict=True))


def cells_of(column: nw.Series[Any]) -> list[Any]:
    """With None for whatever the column's library calls missing."""
    cells = column.to_list()
    for at in np.flatnonzero(column.is_null().to_numpy()).tolist():
        cells[at] = None
    return cells


def numbers_in(document: bytes) -> dict[str, float]:
    """A document's numbers by name, to say which of them was refused."""
    numbers: dict[str, float] = {}
    while (start := document.find(NUMBERS)) >= 0:
        count, values = _HEAD.unpack_from(document, start)[1], start + _HEAD.size
        *names, rest = document[values + 8 * count :].split(b"\0", count)
        numbers |= zip(map(bytes.decode, names), struct.unpack_from(f"={count}d", document, values), strict=True)
        document = rest
    return numbers


def _from_numbers(numbers: Array, columns: Sequence[Any]) -> Iterator[bytes]:
    head, names = _HEAD.pack(NUMBERS, len(columns)), b"".join(map(_name, columns))
    return (head + row.tobytes() + names for row in np.ascontiguousarray(numbers, np.float64))


def _from_cells(extractor: Extractor, name: Any, cells: list[Any]) -> Iterator[bytes]:
    """A column of anything. Each distinct value is laid out once."""

    def lay_out(value: Any) -> bytes:
        return extractor.document(None, None, {name: value})

    has_containers = not {list, dict, set}.isdisjoint(map(type, cells))
    return map(lay_out if has_containers else lru_cache(None, typed=True)(lay_out), cells)


def _stored_cells(frame: Any) -> Any:
    """pandas' own `to_coo` refuses the frames that its `from_spmatrix` makes of floats, whose gaps are NaN."""
    columns = [column.array for _, column in frame.items()]
    values, rows = zip(*((column.sp_values, column.sp_index.indices) for column in columns), strict=True)
    if any(column.fill_value and column.fill_value == column.fill_value for column in columns):
        raise UnusableError("a sparse frame's gaps must stand for 0; pass frame.sparse.to_dense()")
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csc_array((np.concatenate(values), np.concatenate(rows), starts), frame.shape)


def _name(column: Any) -> bytes:
    return str(column).replace("\0", "\ufffd").encode(errors="replace") + b"\0"
