"""tensors.py IN OUT CODE: runs CODE on a safetensors file's tensors `t` and metadata `meta`.

IN and OUT may be "none". CODE may read another file with `load`.
"""
import json
import struct
import sys

import numpy as np

TYPES = {"F16": np.float16, "F32": np.float32, "I8": np.int8, "U8": np.uint8, "I16": np.int16,
         "I32": np.int32, "F64": np.float64}


def load(path):
    with open(path, "rb") as file:
        header = json.loads(file.read(struct.unpack("<Q", file.read(8))[0]))
        data = bytearray(file.read())
    metadata = header.pop("__metadata__", {})
    return {name: np.frombuffer(data[slice(*entry["data_offsets"])], TYPES[entry["dtype"]])
            .reshape(entry["shape"]) for name, entry in header.items()}, metadata


def save(path, tensors, metadata):
    header, data = {"__metadata__": metadata}, b""
    for name, tensor in tensors.items():
        dtype, = (key for key, value in TYPES.items() if value == tensor.dtype)
        header[name] = {"dtype": dtype, "shape": tensor.shape,
                        "data_offsets": [len(data), len(data) + tensor.nbytes]}
        data += tensor.tobytes()
    text = json.dumps(header).encode()
    with open(path, "wb") as file:
        file.write(struct.pack("<Q", len(text)) + text + data)


source, target, code = sys.argv[1:]
t, meta = ({}, {}) if source == "none" else load(source)
exec(code.strip())
if target != "none":
    save(target, t, meta)
