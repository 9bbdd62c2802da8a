"""networks.py NAME...: each function writes models, and NumPy's results for them."""
import math
import sys
from typing import NamedTuple

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from graphs import Graph


class Value(NamedTuple):
    name: str
    array: np.ndarray


class Network:
    """Each layer adds its nodes, and computes its values in f64."""

    def __init__(self, dtype, opset=17):
        self.g, self.arguments = Graph(dtype, opset), {}

    def input(self, name, shape):
        self.arguments[name] = self.g.random(shape)
        return Value(self.g.input(name, shape), self.arguments[name].astype(float))

    def weight(self, shape, scale=1.0, mean=0.0):
        return self.constant(self.g.random(shape, scale, mean))

    def constant(self, values):
        array = np.asarray(values, self.g.dtype)
        return Value(self.g.store(array), array.astype(float))

    def op(self, op, function, *inputs, **attributes):
        return Value(getattr(self.g, op)(*(x.name for x in inputs), **attributes),
                     function(*(x.array for x in inputs)))

    def add(self, x, y):
        return self.op("Add", np.add, x, y)

    def relu(self, x):
        return self.op("Relu", lambda x: np.maximum(x, 0), x)

    def matmul(self, x, y):
        return self.op("MatMul", np.matmul, x, y)

    def reshape(self, x, *shape):
        return Value(self.g.Reshape(x.name, shape), x.array.reshape(shape))

    def transpose(self, x, *axes):
        return self.op("Transpose", lambda x: x.transpose(axes), x, perm=axes)

    def conv(self, x, channels, side, stride=1, pad=0):
        shape = channels, x.array.shape[1], side, side

        def convolve(x, w):
            return np.einsum("nchwyx,kcyx->nkhw", windows(x, side, stride, pad, 0), w)
        return self.op("Conv", convolve, x, self.weight(shape, math.prod(shape[1:])**-0.5),
                       strides=[stride] * 2, pads=[pad] * 4)

    def batch_norm(self, x):
        def normalise(x, *parameters):
            gain, bias, mean, variance = (each[:, None, None] for each in parameters)
            return (x - mean) / np.sqrt(variance + 1e-5) * gain + bias
        parameters = [self.weight(x.array.shape[1], 0.2, mean) for mean in (1, 0, 0, 1)]
        return self.op("BatchNormalization", normalise, x, *parameters)

    def layer_norm(self, x):
        def normalise(x, gain, bias):
            centred = x - x.mean(-1, keepdims=True)
            return centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gain + bias
        parameters = [self.weight(x.array.shape[-1], 0.2, mean) for mean in (1, 0)]
        return self.op("LayerNormalization", normalise, x, *parameters)

    def linear(self, x, width):
        depth = x.array.shape[-1]
        return self.add(self.matmul(x, self.weight((depth, width), depth**-0.5)),
                        self.weight(width, 0.2))

    def classify(self, x, classes):
        depth = x.array.shape[-1]
        return self.op("Gemm", lambda x, w, bias: x @ w.T + bias, x,
                       self.weight((classes, depth), depth**-0.5), self.weight(classes, 0.2),
                       transB=1, output="logits")

    def softmax(self, x):
        return self.op("Softmax", lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True), x)

    def gelu(self, x):
        erf = np.vectorize(math.erf)
        return self.op("Gelu", lambda x: x * (1 + erf(x / math.sqrt(2))) / 2, x)

    def save(self, name, result):
        self.g.save(f"{name}.onnx", result.name)
        self.g.expect(f"{name}.safetensors", self.arguments, [result.array])


def windows(x, side, stride, pad, filler):
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)], constant_values=filler)
    return sliding_window_view(padded, (side, side), (2, 3))[:, :, ::stride, ::stride]


def resnet():
    n = Network("float16")
    x = n.relu(n.batch_norm(n.conv(n.input("image", (2, 3, 32, 32)), 16, 7, 2, 3)))
    x = n.op("MaxPool", lambda x: windows(x, 3, 2, 1, -np.inf).max((4, 5)), x,
             kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    y = n.relu(n.batch_norm(n.conv(x, 32, 3, 2, 1)))
    x = n.relu(n.add(n.batch_norm(n.conv(y, 32, 3, 1, 1)), n.batch_norm(n.conv(x, 32, 1, 2))))
    x = n.op("GlobalAveragePool", lambda x: x.mean((2, 3), keepdims=True), x)
    n.save("resnet", n.classify(n.op("Flatten", lambda x: x.reshape(2, -1), x), 10))


def any_batch():
    resnet()
    model = onnx.load("resnet.onnx")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    onnx.save(model, "any-batch.onnx")


def vit():
    n = Network("float16", opset=20)
    batch, tokens, heads, width = 2, 17, 2, 64
    x = n.conv(n.input("image", (batch, 3, 32, 32)), width, 8, 8)
    x = n.transpose(n.reshape(x, batch, width, -1), 0, 2, 1)
    token, shape = n.weight((1, 1, width)), (batch, 1, width)
    token = Value(n.g.Expand(token.name, shape), np.broadcast_to(token.array, shape))
    x = n.op("Concat", lambda *parts: np.concatenate(parts, 1), token, x, axis=1)
    x = n.add(x, n.weight((1, tokens, width), 0.2))
    y = n.layer_norm(x)
    q, k, v = (n.transpose(n.reshape(n.linear(y, width), batch, tokens, heads, -1), *axes)
               for axes in [(0, 2, 1, 3), (0, 2, 3, 1), (0, 2, 1, 3)])
    scores = n.op("Mul", np.multiply, n.matmul(q, k), n.constant((width / heads)**-0.5))
    y = n.transpose(n.matmul(n.softmax(scores), v), 0, 2, 1, 3)
    x = n.add(x, n.linear(n.reshape(y, batch, tokens, width), width))
    x = n.layer_norm(n.add(x, n.linear(n.gelu(n.linear(n.layer_norm(x), 2 * width)), width)))
    n.save("vit", n.classify(Value(n.g.Gather(x.name, 0, axis=1), x.array[:, 0]), 10))


def masked():
    """Attention under stored triangles of booleans."""
    triangle = np.tri(24, dtype=bool)
    for name, mask in [("causal", triangle[None, None]), ("upper", triangle.T),
                       ("shifted", np.tri(24, k=3, dtype=bool))]:
        n = Network("float32")
        q, k, v = (n.input(each, (1, 2, 24, 16)) for each in "qkv")
        scores = n.op("Where", np.where, Value(n.g.store(mask), mask),
                      n.matmul(q, n.transpose(k, 0, 1, 3, 2)), n.constant(-np.inf))
        n.save(name, n.matmul(n.softmax(scores), v))


def branches():
    """Three convolutions read one pooled image, as in an Inception block."""
    n = Network("float16")
    x = n.op("MaxPool", lambda x: windows(x, 2, 2, 0, 0).max((4, 5)),
             n.relu(n.conv(n.input("image", (2, 8, 4, 4)), 64, 1)),
             kernel_shape=[2, 2], strides=[2, 2])
    parts = [n.relu(n.conv(x, channels, 1)) for channels in (64, 32, 32)]
    n.save("branches", n.op("Concat", lambda *parts: np.concatenate(parts, 1), *parts, axis=1))


def top_k():
    """Long rows with many ties, and the best few of a softmax."""
    for name, length, largest in ("largest", 3001, 1), ("smallest", 700, 0):
        g = Graph()
        x = np.round(g.random((length, 3), 2))
        x[-1, 0], x[5, 1], x[:-2, 2] = np.inf, np.nan, -np.inf if largest else np.nan
        values = g.TopK(g.input("x", x.shape), [5], axis=0, largest=largest, second="places")
        g.save(f"{name}.onnx", values, g.Cast("places", to=onnx.TensorProto.FLOAT))
        keys = np.nan_to_num(x.astype(float), nan=1e300, posinf=1e200, neginf=-1e200)
        places = np.argsort(-keys if largest else keys, 0, kind="stable")[:5]
        g.expect(f"{name}.safetensors", {"x": x}, [np.take_along_axis(x, places, 0), places])
    n = Network("float16")
    x = n.softmax(n.linear(n.input("x", (4, 32)), 1000))
    n.save("likeliest", Value(n.g.TopK(x.name, [5]), -np.sort(-x.array)[:, :5]))


def buckets():
    """T5's buckets of distances. That of a power of 2 hangs on how a logarithm is rounded."""
    n = Network("float32")
    n.input("distances", [64])
    distances = n.arguments["distances"] = np.arange(1, 65, dtype="float32")
    table = n.weight((7, 4), 0.02, 1)
    power = n.g.Div(n.g.Log("distances"), np.log(np.float32(2)))
    bucket = n.g.Cast(power, to=onnx.TensorProto.INT64)
    n.save("buckets", Value(n.g.Gather(table.name, bucket),
                            table.array[np.log2(distances).astype(int)]))


def scatters():
    """Sums into repeated places. The second has updates for only some of the columns."""
    for name in "rows", "elements":
        n = Network("float16")
        x = n.input("x", (9, 40))
        updates = n.input("updates", (50, 40 if name == "rows" else 33))
        places = n.g.generator.integers(-9, 9, (50, 1) if name == "rows" else (50, 33))
        total = x.array.copy()
        np.add.at(total, places[:, 0] if name == "rows" else (places, np.arange(33)), updates.array)
        op = n.g.ScatterND if name == "rows" else n.g.ScatterElements
        n.save(name, Value(op(x.name, places, updates.name, reduction="add"), total))


for word in sys.argv[1:]:
    globals()[word]()
