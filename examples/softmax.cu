// Softmax of each row, one block per row. The row is staged in dynamic shared memory,
// whose size (4 bytes per column) PTX does not hold.
#include <float.h>

constexpr int kThreads = 256;

template <typename Combine>
__device__ float reduce_block(float value, Combine combine) {
    __shared__ float of_warp[kThreads / 32];
    for (int offset = 16; offset > 0; offset /= 2)
        value = combine(value, __shfl_xor_sync(0xffffffff, value, offset));
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < kThreads / 32; ++warp) value = combine(value, of_warp[warp]);
    return value;
}

extern "C" __global__ void __launch_bounds__(kThreads)
softmax(const float *in, float *out, int columns) {
    extern __shared__ float row[];
    in += (size_t)blockIdx.x * columns;
    out += (size_t)blockIdx.x * columns;

    float largest = -FLT_MAX;
    for (int i = threadIdx.x; i < columns; i += kThreads) largest = fmaxf(largest, row[i] = in[i]);
    largest = reduce_block(largest, [](float a, float b) { return fmaxf(a, b); });

    float sum = 0;
    for (int i = threadIdx.x; i < columns; i += kThreads) sum += row[i] = __expf(row[i] - largest);
    float scale = 1 / reduce_block(sum, [](float a, float b) { return a + b; });

    for (int i = threadIdx.x; i < columns; i += kThreads) out[i] = row[i] * scale;
}
