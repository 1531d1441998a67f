"""The C++ that makes each launch show its sizes in the optimiser's listing.

Every form of launch becomes a call of `__ptxfit_launch`, with one argument for each size, and every
`cudaFuncSetAttribute` one of `__ptxfit_attribute`. Neither has a body: nothing is linked or run.
"""

LAUNCH, ATTRIBUTE, STATUS = "__ptxfit_launch", "__ptxfit_attribute", "__ptxfit_status"
CALLED_JUST_BEFORE = "1B"
"""In place of a kernel's address, as the listing spells it: the kernel of the last call."""
MAIN = "__ptxfit_main"
"""What `main` is renamed to, as GCC inlines little into code that it knows to run only once."""
FILE = "ptxfit-probes.h"
"""The file that the added code says it is in."""

# The standard library's strings fill memory with other bytes than 0. GCC takes those for pointers
# to anything, and then any call for a change of any local structure.
FIRST_LINES = """extern "C" void *__ptxfit_fill(void *, int, __SIZE_TYPE__) throw();
#define __builtin_memset __ptxfit_fill
"""

# GCC loses track of a `dim3` that is copied whole, and not of one that is copied by its axes.
DIM3_BY_AXES = """
#define dim3 __ptxfit_whole_dim3
#include "vector_types.h"
#undef dim3
struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned vx = 1, unsigned vy = 1, unsigned vz = 1) : x(vx), y(vy), z(vz) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr dim3(const dim3 &v) noexcept : x(v.x), y(v.y), z(v.z) {}
    dim3 &operator=(const dim3 &v) noexcept { x = v.x, y = v.y, z = v.z; return *this; }
    constexpr operator uint3() const { return uint3{x, y, z}; }
};
"""

# The warning makes GCC name the calls that each launch was inlined through. As the function is
# `const`, the structure that its arguments are read from does not count as handed to unknown code;
# and as each call has a new status for its last argument, none is merged with another, or moved.
DECLARATIONS = """
extern "C" int __ptxfit_launch(const void *kernel, long, long, long, long, long, long, long shared,
    long, long, long, long cooperative, long carveout, int status)
    throw() __attribute__((const, warning("a launch")));
extern "C" void __ptxfit_attribute(const void *kernel, long attribute, long value) throw();
extern "C" cudaError_t __ptxfit_status() throw();
extern "C" int __ptxfit_cudaOccupancy() throw();
#define __PTXFIT_INLINE inline __attribute__((always_inline))
#define __PTXFIT_LAUNCH(kernel, g, b, ...) if (__ptxfit_launch(kernel, g.x, g.y, g.z, \\
    b.x, b.y, b.z, __VA_ARGS__, __ptxfit_status())) __ptxfit_status();
#define __PTXFIT_PLAIN(kernel, g, b, shared) __PTXFIT_LAUNCH(kernel, g, b, shared, 0, 0, 0, 0, 999)
#define __PTXFIT_NODE(n) __PTXFIT_PLAIN((n).func, (n).gridDim, (n).blockDim, (n).sharedMemBytes)
struct __ptxfit_sizes {
    dim3 grid, block;
    size_t shared;
    __PTXFIT_INLINE void after(int) const { __PTXFIT_PLAIN((void *)1, grid, block, shared) }
};
__PTXFIT_INLINE __ptxfit_sizes __ptxfit_push(
    dim3 grid, dim3 block = 1, size_t shared = 0, CUstream_st * = 0) {
    __ptxfit_sizes sizes = {grid, block, shared};
    return sizes;
}
"""

# GCC neither inlines nor clones a function that keeps a label's address.
OPAQUE_BODY = 'static void *volatile __ptxfit_p = &&__ptxfit_l; __ptxfit_l: __asm__("");'
UNROLL = '_Pragma("GCC unroll 16") '

# The attributes 4, 2 and 14 are the cluster's shape, a cooperative launch and the carve-out.
_WITH_ATTRIBUTES = """
    long x = 0, y = 0, z = 0, cooperative = 0, carveout = 999;
#define __PTXFIT_READ(i) if (config->numAttrs > i) { \\
    const cudaLaunchAttribute &a = config->attrs[i]; \\
    if (a.id == 4) x = a.val.clusterDim.x, y = a.val.clusterDim.y, z = a.val.clusterDim.z; \\
    if (a.id == 2) cooperative = a.val.cooperative; \\
    if (a.id == 14) carveout = a.val.priority; }
    __PTXFIT_READ(0) __PTXFIT_READ(1) __PTXFIT_READ(2) __PTXFIT_READ(3)
    __PTXFIT_READ(4) __PTXFIT_READ(5) __PTXFIT_READ(6) __PTXFIT_READ(7)
    __PTXFIT_LAUNCH(func, config->gridDim, config->blockDim, config->dynamicSmemBytes,
        x, y, z, cooperative, carveout)
"""

API_BODIES = {
    "cudaLaunchKernel": "__PTXFIT_PLAIN(func, gridDim, blockDim, sharedMem)",
    "cudaLaunchCooperativeKernel": (
        "__PTXFIT_LAUNCH(func, gridDim, blockDim, sharedMem, 0, 0, 0, 1, 999)"
    ),
    "cudaLaunchKernelExC": _WITH_ATTRIBUTES,
    "cudaGraphAddKernelNode": "__PTXFIT_NODE(*pNodeParams)",
    "cudaGraphKernelNodeSetParams": "__PTXFIT_NODE(*pNodeParams)",
    "cudaGraphExecKernelNodeSetParams": "__PTXFIT_NODE(*pNodeParams)",
    # For other nodes it writes to the parameters, and code that reads those must not look dead.
    "cudaGraphAddNode": (
        "if (nodeParams->type == 0) { __PTXFIT_NODE(nodeParams->kernel) }"
        " else __builtin_memcpy(nodeParams, __ptxfit_fill(0, 0, 0), sizeof *nodeParams);"
    ),
    "cudaFuncSetAttribute": "__ptxfit_attribute(func, attr, value);",
    # With a body, these do not count as code that may change the configuration.
    "cudaOccupancyMaxActiveClusters": "*numClusters = __ptxfit_cudaOccupancy();",
    "cudaOccupancyMaxPotentialClusterSize": "*clusterSize = __ptxfit_cudaOccupancy();",
}
"""Each uses the names that CUDA's header gives the function's parameters."""


def definition_of(name: str, parameters: str, body: str) -> str:
    head = f'extern "C" __PTXFIT_INLINE __attribute__((gnu_inline)) cudaError_t {name}'
    return f"\n#undef {name}\n{head}({parameters}) {{\n{body}\nreturn {STATUS}();\n}}\n"
