"""A snapshot's parts: a header, then pieces of the store's tables and journals, just as the store holds them."""

from msgspec import Struct

from streamnb.store.protocol import Page, Table


class Header(Struct, tag="header"):
    """What an import must know before it writes anything."""

    model: str
    about: Table  # the `model` table
    offsets: dict[str, int]
    consumed: list[str]  # the sources that workers had taken on
    topics: dict[str, str]
    outbox: dict[str, bytes]


class Fields(Struct, tag="fields"):
    table: str
    fields: list[bytes]
    values: list[bytes]


class Pages(Struct, tag="pages"):
    journal: str
    pages: list[Page]
    trimmed: int  # the pages up to this number are to be dropped


Part = Header | Fields | Pages
