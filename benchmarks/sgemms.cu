// C = alpha * A * B + beta * C, in several tilings, for the share of FFMA with a bank conflict.
template <int kRows, int kColumns, int kDepth, int kPatchRows, int kPatchColumns, bool kVectors>
__device__ void sgemm(int n, int k, float alpha, const float *a, const float *b, float beta, float *c) {
    constexpr int kThreads = kRows * kColumns / (kPatchRows * kPatchColumns);
    constexpr int kStep = kVectors ? 4 : 1;
    __shared__ __align__(16) float a_tile[kDepth][kRows], b_tile[kDepth][kColumns];
    const int row = threadIdx.x / (kColumns / kPatchColumns) * kPatchRows;
    const int column = threadIdx.x % (kColumns / kPatchColumns) * kPatchColumns;
    a += blockIdx.y * kRows * k;
    b += blockIdx.x * kColumns;
    c += blockIdx.y * kRows * n + blockIdx.x * kColumns;
    float sums[kPatchRows][kPatchColumns] = {}, from_a[kPatchRows], from_b[kPatchColumns];

    for (int base = 0; base < k; base += kDepth) {
        for (int at = threadIdx.x * kStep; at < kRows * kDepth; at += kThreads * kStep) {
            const float *from = &a[at / kDepth * k + base + at % kDepth];
            const float4 four = kVectors ? *(const float4 *)from : float4{*from};
            const float each[] = {four.x, four.y, four.z, four.w};
            for (int i = 0; i < kStep; ++i) a_tile[at % kDepth + i][at / kDepth] = each[i];
        }
        for (int at = threadIdx.x * kStep; at < kColumns * kDepth; at += kThreads * kStep) {
            const float *from = &b[(base + at / kColumns) * n + at % kColumns];
            float *to = &b_tile[at / kColumns][at % kColumns];
            if (kVectors) *(float4 *)to = *(const float4 *)from;
            else *to = *from;
        }
        __syncthreads();
#pragma unroll
        for (int depth = 0; depth < kDepth; ++depth) {
            for (int i = 0; i < kPatchRows; ++i) from_a[i] = a_tile[depth][row + i];
            for (int j = 0; j < kPatchColumns; ++j) from_b[j] = b_tile[depth][column + j];
            for (int i = 0; i < kPatchRows; ++i)
                for (int j = 0; j < kPatchColumns; ++j) sums[i][j] += from_a[i] * from_b[j];
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < kPatchRows; ++i)
#pragma unroll
        for (int j = 0; j < kPatchColumns; ++j) {
            float *to = &c[(row + i) * n + column + j];
            *to = alpha * sums[i][j] + beta * *to;
        }
}

#define KERNEL(name, bounds, ...)                                                          \
    extern "C" __global__ void bounds name(int n, int k, float alpha, const float *a,      \
                                           const float *b, float beta, float *c) {         \
        sgemm<__VA_ARGS__>(n, k, alpha, a, b, beta, c);                                    \
    }

KERNEL(scalar_8x8, , 128, 128, 8, 8, 8, false)
KERNEL(vector_8x8, , 128, 128, 8, 8, 8, true)
KERNEL(scalar_8x8_bounded, __launch_bounds__(256), 128, 128, 8, 8, 8, false)
KERNEL(vector_8x8_bounded, __launch_bounds__(256), 128, 128, 8, 8, 8, true)
KERNEL(vector_8x8_deep, , 128, 128, 16, 8, 8, true)
KERNEL(scalar_4x4, , 64, 64, 16, 4, 4, false)
KERNEL(vector_8x4, , 128, 64, 16, 8, 4, true)
