"""Runs TOSA and linalg ops on edge values, and holds the results against NumPy.

The reference reads TOSA through the compiler's own conversion, so chert-verify cannot see a fault
in that. Each case runs on arguments and on constants, which upstream's folders may compute.
"""
import itertools
import json
import subprocess
import sys

import numpy as np

NAN, INF = np.nan, np.inf
TYPES = {"float32": "f32", "float16": "f16", "int8": "i8", "int16": "i16", "int32": "i32",
         "uint8": "ui8", "uint16": "ui16", "bool": "i1"}
cases = []
random = np.random.default_rng(1)
array = np.array


def type_of(x):
    return "tensor<" + "".join(f"{n}x" for n in x.shape) + TYPES[x.dtype.name] + ">"


def literal(x):
    text = json.dumps(x.tolist()) if x.dtype == bool else f'"0x{x.tobytes().hex()}"'
    return f"dense<{text}> : {type_of(x)}"


def raw(body, inputs, expected, fixed=()):
    """The body makes %r of %x0... `fixed` are further operands that are always constants."""
    for given in sorted({len(inputs), len(inputs) - 1, 0}):
        arguments = ", ".join(f"%x{i}: {type_of(x)} {{chert.values = {literal(x)}}}"
                              for i, x in enumerate(inputs[:given]))
        constants = "".join(
            f'%x{i} = "tosa.const"() {{values = {literal(x)}}} : () -> {type_of(x)}\n'
            for i, x in enumerate([*inputs, *fixed]) if i >= given)
        result = type_of(expected)
        cases.append((f"func.func @f{len(cases)}({arguments}) -> {result} {{\n{constants}{body}\n"
                      f"return %r : {result}\n}}\n", expected))


def tosa(op, inputs, expected, fixed=(), **attributes):
    operands = [*inputs, *fixed]
    names = ", ".join(f"%x{i}" for i in range(len(operands)))
    listed = ", ".join(
        f"{key} = " + (f"array<i64: {str(value)[1:-1]}>" if isinstance(value, list) else str(value))
        for key, value in attributes.items())
    types = ", ".join(map(type_of, operands))
    raw(f"%r = tosa.{op} {names} {{{listed}}} : ({types}) -> {type_of(expected)}",
        inputs, expected, fixed)


def windows(x, taps, stride, pad, fill, dilation=None):
    """Of an image with its channels last: [N, out..., C, taps...]."""
    dilation = dilation or [1] * len(taps)
    x = np.pad(x, [(0, 0), *zip(pad[::2], pad[1::2]), (0, 0)], constant_values=fill)
    spans = [(t - 1) * d + 1 for t, d in zip(taps, dilation)]
    views = np.lib.stride_tricks.sliding_window_view(x, spans, range(1, len(taps) + 1))
    return views[tuple(slice(None, None, step) for step in [1, *stride, 1, *dilation])]


def saturated(x, dtype):
    return np.clip(x, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


ROWS = [[-INF] * 4, [INF] * 4, [NAN] * 4, [NAN, -INF, NAN, NAN], [1, NAN, INF, -2], [-3, 1, 2, 0]]
POOL = dict(kernel=[2, 2], stride=[1, 1], pad=[1, 0, 0, 1])


def extremes_of(x, most, least, border, **mode):
    tosa("reduce_max", [x], most.reduce(x, 1, keepdims=True), axis="1 : i32", **mode)
    tosa("reduce_min", [x], least.reduce(x, 1, keepdims=True), axis="1 : i32", **mode)
    image = x.T.reshape(1, 2, 2, -1).copy()
    seen = windows(image, *POOL.values(), border)
    tosa("max_pool2d", [image], most.reduce(seen, (4, 5)), **POOL, **mode)


def extremes():
    for dtype, mode in itertools.product(["f4", "f2"], ["PROPAGATE", "IGNORE"]):
        x = array(ROWS, dtype)
        most, least = (np.fmax, np.fmin) if mode == "IGNORE" else (np.maximum, np.minimum)
        extremes_of(x, most, least, NAN if mode == "IGNORE" else -INF, nan_mode=mode)
        tosa("maximum", [x, x[::-1].copy()], most(x, x[::-1]), nan_mode=mode)
        name = TYPES[x.dtype.name]
        tosa("clamp", [x], least(most(x, -1), 1.5).astype(dtype),
             min_val=f"-1.0 : {name}", max_val=f"1.5 : {name}", nan_mode=mode)
    for dtype in "i1", "u1":
        x = array([[0] * 4, [128] * 4, [255, 1, 127, 200]], "u1").view(dtype)
        extremes_of(x, np.maximum, np.minimum, np.iinfo(dtype).min)


def starting_values():
    """A linalg reduction from a given start, in f32 and by way of an fp8 that has infinities."""
    x = array(ROWS, "f4")
    functions = dict(maximumf=np.maximum, minimumf=np.minimum, maxnumf=np.fmax, minnumf=np.fmin)
    for (op, f), start in itertools.product(functions.items(), [NAN, INF, -INF, -57344, 57344]):
        init = np.full(6, start, "f4")
        for t, down, up in ("f32", "bitcast", "bitcast"), ("f8E5M2", "truncf", "extf"):
            raw(f"""%x = arith.{down} %x0 : tensor<6x4xf32> to tensor<6x4x{t}>
                %s = arith.{down} %x1 : tensor<6xf32> to tensor<6x{t}>
                %y = linalg.reduce {{arith.{op}}} ins(%x : tensor<6x4x{t}>) outs(%s : tensor<6x{t}>)
                    dimensions = [1]
                %r = arith.{up} %y : tensor<6x{t}> to tensor<6xf32>""",
                [x, init], f(f.reduce(x, 1), init))


def identities():
    """What a folder might take for an identity, and is none for NaN, infinity or overflow."""
    x = array([NAN, INF, -INF, -2, 0.5, 200], "f4")
    no_shift = [array([0], "i1")]
    for k in 0, 1, NAN:
        splat = np.full(6, k, "f4")
        tosa("mul", [x, splat], x * splat, no_shift)
        tosa("pow", [x, splat], x ** splat)
        tosa("greater_equal", [splat, splat], splat >= splat)
    t = type_of(x)
    raw(f"%r = tosa.equal %x0, %x0 : ({t}, {t}) -> tensor<6xi1>", [x], x == x)
    for first, second in ("exp", "log"), ("log", "exp"):
        raw(f"%y = tosa.{first} %x0 : ({t}) -> {t}\n%r = tosa.{second} %y : ({t}) -> {t}",
            [x], getattr(np, second)(getattr(np, first)(x)))
    a, b = np.full(2, -128, "i1"), np.full(2, 100, "i1")
    tosa("mul", [a, b], a.astype("i4") * b, no_shift)
    for a, b, by in (-7, 3, 1), (1 << 30, 1 << 10, 20):
        tosa("mul", [np.full(2, a, "i4"), np.full(2, b, "i4")],
             np.full(2, (a * b + (1 << by >> 1)) >> by, "i4"), [array([by], "i1")])
    z = array([-128, 127, 0, 5], "i1")
    tosa("negate", [z], saturated(-z.astype("i4"), "i1"), no_shift * 2)


def casts():
    values = {"f4": [2.5, -3.5, 0.4, 200, 3e9, -3e9, INF], "f2": [2.5, -3.5, 200, 65504, -INF],
              "i1": [-128, 0, 127], "i4": [-70000, 0, 256, 2049], "u1": [0, 128, 255],
              "u2": [0, 256, 40000], "?": [True, False]}
    for source, target in itertools.permutations(values, 2):
        x = array(values[source], source)
        rounds = x.dtype.kind == "f" and np.dtype(target).kind in "iu"
        y = saturated(np.rint(x.astype("f8")), target) if rounds else x.astype(target)
        tosa("cast", [x], y)
    x = array([1.5, -0.25, INF], "f2")
    raw("""%y = tosa.cast %x0 : (tensor<3xf16>) -> tensor<3xbf16>
        %r = tosa.cast %y : (tensor<3xbf16>) -> tensor<3xf16>""", [x], x)
    # A rounding mode is obeyed even where a plain conversion might be skipped.
    x = array([2049, -2051], "f4")
    for mode, rounded in ("toward_zero", [2048, -2050]), ("upward", [2050, -2050]):
        raw(f"""%y = arith.truncf %x0 {mode} : tensor<2xf32> to tensor<2xf16>
            %r = arith.extf %y : tensor<2xf16> to tensor<2xf32>""", [x], array(rounded, "f4"))
    raw("""%y = arith.scaling_truncf %x0, %x1 toward_zero
            : tensor<2xf32>, tensor<2xf32> to tensor<2xf4E2M1FN>
        %r = arith.extf %y : tensor<2xf4E2M1FN> to tensor<2xf32>""",
        [array([11.5, -3.9], "f4"), array([2, 2], "f4")], array([4, -1.5], "f4"))


def convolutions_of(dtype, sums, zeros):
    def draw(image, filter, biases):
        """The operands, then the first two without their zero points."""
        x, w = (random.integers(-4, 5, shape) for shape in (image, filter))
        bias = random.integers(-4, 5, biases).astype(sums)
        return [x.astype(dtype), w.astype(dtype), bias], x - zeros[0], w - zeros[1]

    def add(op, inputs, y, **attributes):
        tosa(op, inputs, (y + inputs[2]).astype(sums), [array([z], dtype) for z in zeros],
             acc_type="i32" if dtype == "i1" else "f32", **attributes)

    for groups, taps, biases in (1, [3, 2], 6), (2, [3, 2], 6), (6, [1, 1], 1), (3, [2, 2, 2], 6):
        rank, each = len(taps), 6 // groups
        stride, dilation = [1, 2, 1][:rank], [2, 1, 1][:rank]
        pad = [1, 2, 0, taps[1] % 2, 1, 0][:2 * rank]
        inputs, x, w = draw((2, *[5, 4, 3][:rank], 6), (6, *taps, each), biases)
        seen = windows(x, taps, stride, pad, 0, dilation)
        places = seen.shape[:rank + 1]
        y = np.einsum("...gct,gktc->...gk", seen.reshape(*places, groups, each, -1),
                      w.reshape(groups, each, -1, each))
        add(f"conv{rank}d", inputs, y.reshape(*places, 6),
            group=groups, pad=pad, stride=stride, dilation=dilation)
    for taps, stride, pad in ([1, 1], [1, 1], [1, 0, 0, 1]), ([3, 2], [1, 2], [1, 0, 0, 0]):
        inputs, x, w = draw((1, 4, 4, 2), (*taps, 2, 3), 6)
        y = np.einsum("nhwcij,ijcm->nhwcm", windows(x, taps, stride, pad, 0), w)
        add("depthwise_conv2d", inputs, y.reshape(*y.shape[:3], 6),
            pad=pad, stride=stride, dilation=[1, 1])
    for stride, pad in ([1, 1], [1, -1, 0, 2]), ([2, 3], [-1, -2, 1, 2]):
        inputs, x, w = draw((1, 3, 2, 2), (3, 3, 2, 2), 3)
        y = np.zeros((1, 2 * stride[0] + 3 + sum(pad[:2]), stride[1] + 2 + sum(pad[2:]), 3))
        for i, j, a, b in np.ndindex(3, 2, 3, 2):
            row, column = i * stride[0] + a + pad[0], j * stride[1] + b + pad[2]
            if 0 <= row < y.shape[1] and 0 <= column < y.shape[2]:
                y[0, row, column] += w[:, a, b] @ x[0, i, j]
        add("transpose_conv2d", inputs, y, out_pad=pad, stride=stride)


def convolutions():
    convolutions_of("f2", "f2", (0, 0))
    convolutions_of("i1", "i4", (-5, 3))
    # An infinity reaches only the results that it is a term of.
    x, zero = array([1, INF, 2], "f4").reshape(1, 1, 3, 1), array([0], "f4")
    y = array([1, 1, INF, INF, INF, 2, 2], "f4").reshape(1, 1, 7, 1)
    tosa("transpose_conv2d", [x, np.ones_like(x), zero], y, [zero, zero],
         acc_type="f32", out_pad=[0] * 4, stride=[1, 2])


def sums():
    # These overflow f16 on the way, but not the f32 that acc_type asks for.
    x, zeros = np.full((1, 2, 2, 1), 60000, "f2"), [array([0], "f2")] * 2
    tosa("avg_pool2d", [x], x, zeros, acc_type="f32", **POOL)
    for op in "conv2d", "depthwise_conv2d":
        tosa(op, [x, np.full((1, 1, 1, 1), 2, "f2"), array([-60000], "f2")], x, zeros,
             acc_type="f32", pad=[0] * 4, stride=[1, 1], dilation=[1, 1])
    q = array([-128, -128, 127, 3, 50, -7, 9, 100], "i1").reshape(1, 2, 2, 2)
    mean = np.nanmean(windows(q + 5.0, *POOL.values(), NAN), (4, 5))
    tosa("avg_pool2d", [q], saturated(np.trunc(mean + np.copysign(0.5, mean)) + 20, "i1"),
         [array([-5], "i1"), array([20], "i1")], acc_type="i32", **POOL)
    for source, target, before, after in ("u1", "i1", 200, -100), ("i1", "u1", -100, 200):
        x = array([0, 1, 127, 128, 255]).astype(source)
        tosa("rescale", [x], saturated(((x.astype("i8") - before) * 3 + 2 >> 2) + after, target),
             [array([3 << 29], "i4"), array([31], "i1"), array([before], source),
              array([after], target)],
             scale32="true", rounding_mode="SINGLE_ROUND", per_channel="false",
             input_unsigned=json.dumps(source == "u1"), output_unsigned=json.dumps(target == "u1"))


with np.errstate(all="ignore"):
    for family in sys.argv[1:]:
        globals()[family]()
run = subprocess.run(["chert-run", "--arch", "gfx942", "--device=emulator"], check=True,
                     input="".join(text for text, _ in cases).encode(), stdout=subprocess.PIPE)
end = 8 + int.from_bytes(run.stdout[:8], "little")
header, data = json.loads(run.stdout[8:end]), run.stdout[end:]
wrong = 0
for number, (text, expected) in enumerate(cases):
    got = np.frombuffer(data[slice(*header[f"f{number}/result0"]["data_offsets"])], expected.dtype)
    tolerance = 1e-5 if expected.dtype.kind == "f" else 0
    if not np.allclose(got, expected.ravel(), rtol=tolerance, atol=0, equal_nan=True):
        print(f"{text}gives {got},\nnot {expected.ravel()}\n")
        wrong += 1
print(f"{wrong} of {len(cases)} are wrong")
sys.exit(wrong != 0)
