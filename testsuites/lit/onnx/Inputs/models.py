"""models.py NAME...: each function writes small models, good or bad, to the current folder."""
import os
import sys
from pathlib import Path

import numpy as np
import onnx

import files
from graphs import Graph


def layer(rows=4, shift=0.0):
    """A model with two inputs and two outputs, and what gives its arguments and results."""
    g = Graph()
    w = g.random((16, 8)) + np.float32(shift)
    product = g.MatMul(g.input("tokens", (rows, 16)), g.store(w, "fc.weight"), name="/fc/MatMul")
    g.Relu(g.Add(product, g.input("bias", [8]), name="/fc/Add", output="hidden"),
           name="/act/Relu", output="scores")

    def expect(path, rows):
        x, bias = g.random((rows, 16)), g.random(8)
        hidden = x.astype(float) @ w + bias
        g.expect(path, {"tokens": x, "bias": bias}, [np.maximum(hidden, 0), hidden])
        files.save(f"inputs-{path}", {"tokens": x, "bias": bias})
    return g.model("scores", "hidden"), expect


def plain():
    model, expect = layer()
    onnx.save(model, "plain.onnx")
    expect("plain.safetensors", 4)
    onnx.save(layer(shift=1)[0], "other.onnx")


def symbolic():
    model, expect = layer("batch")
    onnx.save(model, "symbolic.onnx")
    for rows in 3, 70:
        expect(f"{rows}.safetensors", rows)


def through_floats():
    """A shape that is put together in floats, as in PyTorch's export of `as_strided`."""
    g = Graph()
    rows = g.Cast(g.Gather(g.Shape(g.input("x", ("batch", 6))), [0]), to=onnx.TensorProto.FLOAT)
    shape = g.Cast(g.Concat(rows, np.float32([2, 3]), axis=0), to=onnx.TensorProto.INT64)
    g.save("floats.onnx", g.Transpose(g.Reshape("x", shape), perm=[0, 2, 1]))
    x = g.random((5, 6))
    g.expect("floats.safetensors", {"x": x}, [x.reshape(5, 2, 3).transpose(0, 2, 1)])


def rounded_up():
    """Pooling whose last window may overhang, in an image of any width."""
    g = Graph()
    g.save("pool.onnx", g.AveragePool(g.input("x", (1, 2, "width")), kernel_shape=[3], strides=[2],
                                      ceil_mode=1))
    for width in 9, 10:
        x = g.random((1, 2, width))
        means = [x[..., start:start + 3].mean(-1) for start in range(0, width - 1, 2)]
        g.expect(f"pool-{width}.safetensors", {"x": x}, [np.stack(means, -1)])


def external():
    """The weights of `plain`, after 64 other bytes."""
    model, _ = layer()
    weight, = model.graph.initializer
    data = bytes(64) + weight.raw_data
    weight.ClearField("raw_data")
    weight.data_location = weight.EXTERNAL
    os.makedirs("model/below")
    for path in "model/data", "model/below/data", "outside":
        Path(path).write_bytes(data)
    Path("model/short").write_bytes(data[:-1])
    os.symlink("below/data", "model/link-in")
    os.symlink("../outside", "model/link-out")
    os.symlink("..", "model/up")
    locations = {"beside": "data", "below": "below/data", "link-in": "link-in", "short": "short",
                 "missing": "missing", "parent": "../outside", "link-out": "link-out",
                 "absolute": os.path.abspath("outside"), "linked-folder": "up/outside",
                 "folder": "below"}
    for name, location in locations.items():
        weight.ClearField("external_data")
        weight.external_data.add(key="location", value=location)
        weight.external_data.add(key="offset", value="64")
        Path(f"model/{name}.onnx").write_bytes(model.SerializeToString())


def bad():
    def one(name, build, opset=17):
        g = Graph(opset=opset)
        g.save(f"{name}.onnx", build(g, g.input("x", (4, 16))))

    one("shapes", lambda g, x: g.MatMul(g.Relu(x), g.random((15, 8)), name="/fc/MatMul"))
    one("attribute", lambda g, x: g.Relu(x, name="act", slope=2))
    one("axis", lambda g, x: g.Softmax(x, name="probabilities", axis=2))
    one("undefined", lambda g, x: g.Add(x, "y", name="sum"))
    one("opset", lambda g, x: g.Relu(x), opset=99)
    one("unsupported", lambda g, x: g.Fused(
        g.NonZero(g.Relu(g.NonZero(g.Unique(x, name="distinct"), name="first")), name="second"),
        name="own", domain="com.example"))


def damaged():
    model, _ = layer()
    whole = model.SerializeToString()
    os.mkdir("cut")
    for length in [*range(1, len(whole), 37), len(whole) - 1]:
        Path(f"cut/{length}.onnx").write_bytes(whole[:length])
    Path("noise.onnx").write_bytes(whole[:8] + b"\xff" * 64 + whole[72:])
    weight, = model.graph.initializer
    weight.dims[0] = 17
    onnx.save(model, "too-few.onnx")
    weight.dims[0] = -16
    onnx.save(model, "negative.onnx")


for word in sys.argv[1:]:
    globals()[word]()
