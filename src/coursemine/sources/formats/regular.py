"""Whether a block of CSV is plain enough for Polars, which fills a short row in silence.

The text is looked at as one bit for each byte, 64 at a time. That is five times as fast as
listing the places of its signs.
"""

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
_QUOTE, _LINE_FEED = b'"\n'


def is_regular(block: bytes, separator: str, width: int, *, quoted: bool) -> bool:
    """Whether every row is whole and has `width` cells, and quotations enclose whole cells."""
    text = np.frombuffer(block, np.uint8)
    is_line_feed = text == _LINE_FEED
    line_feeds, places = _bits(is_line_feed), np.flatnonzero(is_line_feed).astype(np.uint64)
    cell_ends = _bits(text == ord(separator)) | line_feeds
    if quoted:
        quotes = _bits(text == _QUOTE)
        inside = _inside(quotes)
        # A doubled mark closes a quotation and opens the next.
        after_sign, before_sign = _beside(cell_ends | quotes)
        in_place = (inside & after_sign) | (~inside & before_sign)
        if inside[-1] >> 63 or (quotes & ~in_place).any():
            return False
        cell_ends &= ~inside
        places = places[inside[places >> 6] >> (places & 63) & 1 == 0]
    return bool(
        (_counted_before(cell_ends, places) == np.arange(len(places)) * width + width - 1).all()
    )


def _bits(flags: NDArray[np.bool_]) -> Bits:
    packed = np.packbits(flags, bitorder="little")
    return np.pad(packed, (0, 8 - len(packed) % 8)).view("<u8")


def _inside(quotes: Bits) -> Bits:
    """The bytes up to which the number of quotation marks is odd."""
    odd = quotes.copy()
    for distance in (1, 2, 4, 8, 16, 32):
        odd ^= odd << distance
    odd[1:] ^= -np.bitwise_xor.accumulate(odd[:-1] >> 63)
    return odd


def _beside(signs: Bits) -> tuple[Bits, Bits]:
    """The bytes that follow a sign or begin the block, and those that a sign follows."""
    after = signs << 1 | np.append(np.uint64(1), signs[:-1] >> 63)
    return after, signs >> 1 | np.append(signs[1:] << 63, np.uint64(0))


def _counted_before(signs: Bits, places: Bits) -> Bits:
    """How many signs stand before each place."""
    words = places >> 6
    from_place = np.bitwise_count(signs[words] >> (places & 63))
    counted: Bits = np.bitwise_count(signs).cumsum(dtype=np.uint64)[words] - from_place
    return counted
