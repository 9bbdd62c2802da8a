"""Builds ONNX models from calls such as `g.Relu(x)`."""
import numpy as np
import onnx
from onnx import helper, mapping, numpy_helper

import files


def declare(name, dtype, shape):
    return helper.make_tensor_value_info(
        name, mapping.NP_TYPE_TO_TENSOR_TYPE[np.dtype(dtype)], shape)


class Graph:
    def __init__(self, dtype="float32", opset=17):
        self.dtype, self.opset = dtype, opset
        self.nodes, self.inputs, self.stored, self.values = [], [], [], []
        self.generator = np.random.default_rng(0)

    def random(self, shape, scale=1.0, mean=0.0):
        return self.generator.normal(mean, scale, shape).astype(self.dtype)

    def input(self, name, shape):
        self.inputs.append(declare(name, self.dtype, shape))
        return name

    def store(self, array, name=None):
        self.stored.append(numpy_helper.from_array(array, name or f"w{len(self.stored)}"))
        return self.stored[-1].name

    def __getattr__(self, op):
        """Arrays among a node's inputs become initializers."""
        def add(*inputs, name=None, output=None, second=None, **attributes):
            name = name or f"{op}{len(self.nodes)}"
            inputs = [x if isinstance(x, str) else self.store(np.asarray(x)) for x in inputs]
            outputs = [output or name] + [second] * bool(second)
            self.nodes.append(helper.make_node(op, inputs, outputs, name, **attributes))
            return output or name
        return add

    def model(self, *outputs):
        results = [declare(name, self.dtype, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "graph", self.inputs, results, self.stored)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)])

    def save(self, path, *outputs):
        onnx.save(self.model(*outputs), path)

    def expect(self, path, arguments, results):
        """Writes a file for --expect."""
        files.save(path, {**arguments, **{f"result{number}": x.astype(self.dtype)
                                          for number, x in enumerate(results)}})
