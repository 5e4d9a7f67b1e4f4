"""The application's icon in the formats of Windows and macOS, drawn from that of the pages."""

import struct
from pathlib import Path

import resvg_py

SVG = Path(__file__).parents[1] / "web" / "static" / "icon.svg"


def ico() -> bytes:
    """A header, an entry for each picture, and then the pictures as PNG."""
    pictures = {size: _png(size) for size in (16, 24, 32, 48, 64, 256)}
    entries, offset = b"", 6 + 16 * len(pictures)
    for size, picture in pictures.items():
        side = size % 256  # 0 stands for 256
        entries += struct.pack("<BBxxHHII", side, side, 1, 32, len(picture), offset)
        offset += len(picture)
    return struct.pack("<xxHH", 1, len(pictures)) + entries + b"".join(pictures.values())


def icns() -> bytes:
    kinds = {b"ic07": 128, b"ic08": 256, b"ic09": 512}
    return _block(b"icns", b"".join(_block(kind, _png(size)) for kind, size in kinds.items()))


def _block(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">4sI", kind, 8 + len(content)) + content


def _png(size: int) -> bytes:
    svg = SVG.read_text(encoding="utf-8")
    return bytes(
        resvg_py.svg_to_bytes(svg_string=svg, width=size, height=size, skip_system_fonts=True)
    )
