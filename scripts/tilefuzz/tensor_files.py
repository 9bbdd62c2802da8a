"""Flat tensors in safetensors files: the header's length, the header as JSON, and the data."""
import json
from pathlib import Path

from .elements import Array, Element


def write(path: Path, tensors: dict[str, tuple[Element, Array]]) -> None:
    header, data = {}, b""
    for name, (element, values) in tensors.items():
        begin = len(data)
        data += element.encode(values)
        header[name] = {"dtype": element.dtype, "shape": [values.size],
                        "data_offsets": [begin, len(data)]}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def read(path: Path) -> tuple[dict[str, bytes], dict[str, str]]:
    """The bytes of each tensor, and the metadata."""
    contents = path.read_bytes()
    start = 8 + int.from_bytes(contents[:8], "little")
    header, data = json.loads(contents[8:start]), contents[start:]
    metadata = header.pop("__metadata__", {})
    return {name: data[slice(*entry["data_offsets"])] for name, entry in header.items()}, metadata
