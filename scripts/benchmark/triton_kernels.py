"""A plain f16 GEMM and attention in Triton, whose compiles chert's are timed against."""
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


def gemm(a: tl.tensor, b: tl.tensor, c: tl.tensor, SIZE: tl.constexpr, M: tl.constexpr,
         N: tl.constexpr, K: tl.constexpr) -> None:
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, SIZE, K):
        depth = start + tl.arange(0, K)
        total = tl.dot(tl.load(a + rows * SIZE + depth[None, :]),
                       tl.load(b + columns * SIZE + depth[:, None]), total)
    tl.store(c + rows * SIZE + columns, total.to(tl.float16))


def attention(q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, SIZE: tl.constexpr,
              M: tl.constexpr, N: tl.constexpr, K: tl.constexpr) -> None:
    head = tl.program_id(1) * SIZE * K + tl.arange(0, K)[None, :]
    own = head + (tl.program_id(0) * M + tl.arange(0, M)[:, None]) * K
    queries = tl.load(q + own)
    total = tl.zeros((M, K), tl.float32)
    greatest = tl.full((M,), float("-inf"), tl.float32)
    weight = tl.zeros((M,), tl.float32)
    for start in range(0, SIZE, N):
        keys = head + (start + tl.arange(0, N)[:, None]) * K
        scores = tl.dot(queries, tl.trans(tl.load(k + keys)))
        raised = tl.maximum(greatest, tl.max(scores, 1))
        weights = tl.exp(scores - raised[:, None])
        rescale = tl.exp(greatest - raised)
        total = tl.dot(weights.to(tl.float16), tl.load(v + keys), total * rescale[:, None])
        weight = weight * rescale + tl.sum(weights, 1)
        greatest = raised
    tl.store(out + own, (total / weight[:, None]).to(tl.float16))


# With tiles like those that chert chooses.
KERNELS = {"gemm": (triton.jit(gemm), {"SIZE": 4096, "M": 128, "N": 256, "K": 64}),
           "attention": (triton.jit(attention), {"SIZE": 4096, "M": 128, "N": 64, "K": 128})}


def build(name: str, arch: str) -> None:
    kernel, constants = KERNELS[name]
    signature = {each: "constexpr" if each in constants else "*fp16" for each in kernel.arg_names}
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(signature) - len(constants))}
    target = (GPUTarget("cuda", 90, 32) if arch == "sm_90"
              else GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32))
    triton.compile(triton.compiler.ASTSource(kernel, signature, constants, aligned), target,
                   {"num_warps": 8})
