"""C = A * B in Triton. Running this compiles three variants into Triton's cache, with no GPU."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(a, b, c, n, k, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    sums = tl.zeros((TILE, TILE), tl.float32)
    for base in range(0, k, 32):
        depths = base + tl.arange(0, 32)
        from_a = tl.load(a + rows[:, None] * k + depths[None, :])
        from_b = tl.load(b + depths[:, None] * n + columns[None, :])
        sums += tl.dot(from_a, from_b)
    tl.store(c + rows[:, None] * n + columns[None, :], sums)


if __name__ == "__main__":
    types = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "n": "i32", "k": "i32", "TILE": "constexpr"}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(5)}
    for tile, warps, stages in ((64, 4, 2), (128, 8, 3), (128, 2, 4)):
        source = ASTSource(matmul, types, {"TILE": tile}, aligned)
        triton.compile(
            source, GPUTarget("cuda", 80, 32), {"num_warps": warps, "num_stages": stages}
        )
