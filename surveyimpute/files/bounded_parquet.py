"""Reading a Parquet file that nobody vouches for: plain types only, and no more memory than was reserved."""

from collections.abc import Callable
from inspect import signature

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .parquet_pages import footer_start, pages

_BYTES_PER_VALUE = 8
# Newer versions of pyarrow make extension types of Parquet's JSON and UUID, unless they are told not to.
_PLAIN_TYPES = {name: False for name in signature(pq.ParquetFile).parameters if name == "arrow_extensions_enabled"}


def open_parquet(content: bytes, as_dictionaries: list[int] | None = None) -> pq.ParquetFile:
    """The file with its Arrow schema hidden.

    On opening a file, pyarrow passes that schema's extension types to whichever library registered them, and some
    libraries unpickle what they are given.
    """
    footer = footer_start(content)
    if content.find(b"ARROW:schema", footer) >= 0:
        content = content[:footer] + content[footer:].replace(b"ARROW:schema", b"ARROW:hidden")
    return pq.ParquetFile(pa.BufferReader(content), read_dictionary=as_dictionaries, **_PLAIN_TYPES)


def read_table(content: bytes, reserve: Callable[[int], None]) -> pa.Table:
    """`reserve` is told of each amount of memory before it is taken, and may raise."""
    file = open_parquet(content)
    leaves = list(file.schema)
    for page in pages(content):
        reserve(page.unpacked_bytes)
        reserve(page.values * max(leaves[page.column].length, _BYTES_PER_VALUE))
    # A long text may be stored once and repeated in every row, so it is measured before it is written out.
    texts = [position for position, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY"]
    table = open_parquet(content, texts).read()
    table.validate(full=True)
    reserve(sum(_text_bytes(chunk) for column in table.columns for chunk in column.chunks))
    return table.cast(file.schema_arrow)


def _text_bytes(array: pa.Array) -> int:
    if isinstance(array, pa.DictionaryArray):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py()
    if isinstance(array, pa.StructArray):
        return sum(map(_text_bytes, array.flatten()))
    if isinstance(array, pa.ListArray):
        return _text_bytes(array.values)
    return 0
