// Transposes an n x n matrix, where n is a multiple of kTile. docs/guide.md makes it better.
constexpr int kTile = 96;

__global__ void flip(const float *in, float *out, int n) {
    __shared__ float tile[kTile][kTile];
    const int x = blockIdx.x * kTile, y = blockIdx.y * kTile;
    for (int row = threadIdx.y; row < kTile; row += 4)
        for (int column = threadIdx.x; column < kTile; column += 32)
            tile[row][column] = in[(y + row) * n + x + column];
    __syncthreads();
    for (int row = threadIdx.y; row < kTile; row += 4)
        for (int column = threadIdx.x; column < kTile; column += 32)
            out[(x + row) * n + y + column] = tile[column][row];
}

void run(const float *in, float *out, int n) {
    flip<<<dim3(n / kTile, n / kTile), dim3(32, 4)>>>(in, out, n);
}
