"""Reads and writes safetensors files as NumPy arrays."""
import json
import struct

import numpy as np

DTYPES = {"F16": "float16", "F32": "float32", "F64": "float64", "BOOL": "bool",
          **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
          **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)}}


def pack(tensors):
    """Each is a safetensors type, a shape and bytes."""
    header, data = {}, b""
    for name, (dtype, shape, raw) in tensors.items():
        header[name] = {"dtype": dtype, "shape": list(shape),
                        "data_offsets": [len(data), len(data) + len(raw)]}
        data += raw
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(array):
    return next(k for k, v in DTYPES.items() if v == array.dtype.name), array.shape, array.tobytes()


def save(path, arrays):
    with open(path, "wb") as file:
        file.write(pack({name: entry(array) for name, array in arrays.items()}))


def unpack(whole):
    length, = struct.unpack_from("<Q", whole)
    header = json.loads(whole[8:8 + length])
    header.pop("__metadata__", None)
    return {name: (x["dtype"], tuple(x["shape"]), whole[8 + length:][slice(*x["data_offsets"])])
            for name, x in header.items()}


def array(dtype, shape, raw):
    """bf16 is widened, and smaller floats stay codes."""
    if dtype == "BF16":
        widened = np.frombuffer(raw, np.uint16).astype(np.uint32) << 16
        return widened.view(np.float32).reshape(shape)
    values = np.frombuffer(raw, DTYPES.get(dtype, "uint8"))
    return values if dtype == "F4" else values.reshape(shape)
