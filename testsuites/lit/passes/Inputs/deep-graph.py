"""Writes a graph of the given kind and depth."""
import sys

kind, depth = sys.argv[1], int(sys.argv[2])
arguments, lines, results = {}, [], []


def argument(shape):
    name = f"%a{len(arguments)}"
    arguments[name] = f"tensor<{shape}>"
    return name


def emit(op, operands, shape, attributes=""):
    name, result = f"%v{len(lines)}", f"tensor<{shape}>"
    inputs = ", ".join(types[x] if x in types else arguments[x] for x in operands)
    used = ", ".join(operands)
    lines.append(f'{name} = "tosa.{op}"({used}) {attributes} : ({inputs}) -> {result}')
    types[name] = result
    return name


def matmul(left, rows, inner, columns, element="f32"):
    zero = emit("const", [], f"1x{element}", f"<{{values = dense<0.0> : tensor<1x{element}>}}>")
    right = argument(f"1x{inner}x{columns}x{element}")
    return emit("matmul", [left, right, zero, zero], f"1x{rows}x{columns}x{element}")


types = {}
if kind == "layers":
    x = argument("1x24x40xf32")
    for _ in range(depth):
        x = emit("tanh", [matmul(x, 24, 40, 40)], "1x24x40xf32")
elif kind == "dense":
    x = argument("1x8x8xf32")
    for layer in range(1, depth + 1):
        new = emit("tanh", [matmul(x, 8, 8 * layer, 8)], "1x8x8xf32")
        x = emit("concat", [x, new], f"1x8x{8 * layer + 8}xf32", "<{axis = 2 : i32}>")
elif kind == "chain":
    x, y = argument("50xi32"), argument("50xi32")
    for step in range(depth):
        x = emit(["add", "bitwise_xor"][step % 2], [x, y], "50xi32")
elif kind == "tail":
    rows = int(sys.argv[3])
    shape = f"1x{rows}x16xf16"
    x = matmul(argument(f"1x{rows}x256xf16"), rows, 256, 16, "f16")
    for step in range(depth):
        results += [x] * (step % 4 == 3)
        x = emit("add", [x, argument(shape)], shape)
results.insert(0, x)

signature = ", ".join(f"{name}: {type}" for name, type in arguments.items())
returned = ", ".join(types[x] for x in results)
print(f"func.func @f({signature}) -> ({returned}) {{", *lines, sep="\n  ")
print(f"  return {', '.join(results)} : {returned}\n}}")
