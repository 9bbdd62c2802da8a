"""The problem of a timing, as chert is given it. No operand is reordered beforehand."""
from pathlib import Path

from benchmark import sources
from benchmark.builder import Graph
from benchmark.records import Fill

from .contracts import HEAD, Timing


def int8_gemm(m: int, n: int, k: int) -> str:
    graph, a, b, fill = sources.start_quantised("int8_gemm", "bf16", "si8", m, n, k)
    of_a, of_b, bias = (graph.argument(shape, fill, "f32") for shape in ([m, 1], [1, n], [1, n]))
    return graph.finish(((a @ b.permute(1, 0)).to("f32") * of_a * of_b + bias).to("bf16"))


def fp8_gemm(codes: str, m: int, n: int, k: int) -> str:
    graph = Graph("fp8_gemm", "bf16")
    a, b = (graph.argument([rows, k], Fill(-127, 128), codes) for rows in (m, n))
    of_a = graph.argument([k // 128, m], Fill(0.5, 1), "f32").permute(1, 0).repeat(1, 128)
    of_b = graph.argument([n // 128, k // 128], Fill(0.5, 1), "f32").repeat(1, 128).repeat(0, 128)
    a, b = (x.apply("dequantizelinear", scales, dtype="f32")
            for x, scales in ((a, of_a), (b, of_b)))
    return graph.finish((a @ b.permute(1, 0)).to("bf16"))


def graph_of(timing: Timing) -> str:
    sizes = timing.sizes
    if timing.kernel.family == "attention":
        queries, keys = ([sizes["batch"], sizes["seq"], sizes[heads], HEAD]
                         for heads in ("heads_q", "heads_kv"))
        return sources.attention("bf16", queries, keys, bool(sizes["causal"]))
    if timing.kernel.family == "i8":
        return int8_gemm(**sizes)
    return fp8_gemm("f8E4M3FNUZ" if timing.kernel.arch == "gfx942" else "f8E4M3FN", **sizes)


def flags_of(timing: Timing, folder: Path) -> list[str]:
    """For chert-gen. A graph is written into the folder."""
    kernel = timing.kernel
    machine = ["--arch", kernel.arch, "--num_cu", str(timing.compute_units)]
    if kernel.family in ("bf16", "mxfp4"):
        types = ["-t", "bf16"] if kernel.family == "bf16" else [
            "-t", "f4E2M1FN", "--out_dtype", "bf16", "--scaledGemm", "--transScaleB"]
        return [*machine, *types, "--transB",
                *(word for name, size in timing.sizes.items() for word in (f"-{name}", str(size)))]
    path = folder / "-".join([kernel.arch, kernel.family, *map(str, timing.sizes.values())])
    path.with_suffix(".mlir").write_text(graph_of(timing))
    return [str(path.with_suffix(".mlir")), *machine]
