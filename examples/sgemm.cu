// C = A * B in 128 x 128 tiles; m and n are multiples of 128, and k of 8. Each thread keeps
// 8 x 8 sums in registers, which is what makes it fast and what holds its occupancy down.
constexpr int kTile = 128, kDepth = 8, kPatch = 8;
constexpr int kThreads = (kTile / kPatch) * (kTile / kPatch);

extern "C" __global__ void __launch_bounds__(kThreads)
sgemm(int n, int k, const float *__restrict__ a, const float *__restrict__ b, float *c) {
    __shared__ __align__(16) float a_tile[kDepth][kTile], b_tile[kDepth][kTile];
    a += (size_t)blockIdx.y * kTile * k;
    b += blockIdx.x * kTile;
    c += (size_t)blockIdx.y * kTile * n + blockIdx.x * kTile;

    const int row = threadIdx.x / 16 * kPatch, column = threadIdx.x % 16 * kPatch;
    const int a_row = threadIdx.x / 2, a_column = threadIdx.x % 2 * 4;
    const int b_row = threadIdx.x / 32, b_column = threadIdx.x % 32 * 4;
    float sums[kPatch][kPatch] = {};

    for (int base = 0; base < k; base += kDepth) {
        float4 from_a = *(const float4 *)&a[a_row * k + base + a_column];
        a_tile[a_column + 0][a_row] = from_a.x;
        a_tile[a_column + 1][a_row] = from_a.y;
        a_tile[a_column + 2][a_row] = from_a.z;
        a_tile[a_column + 3][a_row] = from_a.w;
        *(float4 *)&b_tile[b_row][b_column] = *(const float4 *)&b[(base + b_row) * n + b_column];
        __syncthreads();

#pragma unroll
        for (int depth = 0; depth < kDepth; ++depth)
#pragma unroll
            for (int i = 0; i < kPatch; ++i)
#pragma unroll
                for (int j = 0; j < kPatch; ++j)
                    sums[i][j] += a_tile[depth][row + i] * b_tile[depth][column + j];
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < kPatch; ++i)
#pragma unroll
        for (int j = 0; j < kPatch; ++j) c[(row + i) * n + column + j] = sums[i][j];
}
