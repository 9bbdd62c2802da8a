"""Writes the 54 modules that MIGraphX makes of an f16 ResNet-50, with its batch norms folded."""
import itertools

BATCH = 1
numbers = itertools.count()


def shaped(*shape, strides=None):
    dense = list(itertools.accumulate([1, *shape[:0:-1]], int.__mul__))[::-1]
    return "!migraphx.shaped<{}xf16, {}>".format(*("x".join(map(str, each))
                                                   for each in (shape, strides or dense)))


def write(x, w, y, bias, product, adds=False, clamps=True):
    lines = [f"%0 = migraphx.{product} : {x}, {w} -> {y}",
             f"%1 = migraphx.add %0, %bias : {y}, {bias} -> {y}"]
    if adds:
        lines.append(f"%2 = migraphx.add %1, %skip : {y}, {y} -> {y}")
    if clamps:
        lines.append(f"%{len(lines)} = migraphx.relu %{len(lines) - 1} : {y} -> {y}")
    skip = f", %skip: {y}" if adds else ""
    with open(f"layer{next(numbers):02}.mlir", "w") as file:
        print(f"func.func @layer(%x: {x}, %w: {w}, %bias: {bias}{skip}) -> {y} {{", *lines,
              f"return %{len(lines) - 1} : {y}}}", sep="\n", file=file)


def convolve(side, channels, filters, taps, stride=1, **tail):
    out = BATCH, filters, side // stride, side // stride
    write(shaped(BATCH, channels, side, side), shaped(filters, channels, taps, taps), shaped(*out),
          shaped(*out, strides=[0, 1, 0, 0]),
          f"convolution %x, %w {{dilation = [1, 1], group = 1 : i64, padding = {[taps // 2] * 4}, "
          f"stride = {[stride] * 2}}}", **tail)


convolve(224, 3, 64, 7, 2)
side, channels = 56, 64
for width, blocks in (64, 3), (128, 4), (256, 6), (512, 3):
    for block in range(blocks):
        stride = 2 if block == 0 and width > 64 else 1
        if block == 0:
            convolve(side, channels, 4 * width, 1, stride, clamps=False)
        convolve(side, channels, width, 1)
        convolve(side, width, width, 3, stride)
        side, channels = side // stride, 4 * width
        convolve(side, width, channels, 1, adds=True)
write(shaped(BATCH, 2048), shaped(2048, 1000, strides=[1, 2048]), shaped(BATCH, 1000),
      shaped(BATCH, 1000, strides=[0, 1]), "dot %x, %w", clamps=False)
