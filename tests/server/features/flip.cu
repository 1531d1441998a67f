// Transposes a matrix whose sides are multiples of 32, in two ways that are both slow.
__global__ void flip(const float *in, float *out, int rows, int columns) {
    const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    out[x * rows + y] = in[y * columns + x];
}

__global__ void flip_by_tile(const float *in, float *out, int rows, int columns) {
    __shared__ float tile[32][32];
    const int x = blockIdx.x * 32, y = blockIdx.y * 32;
    tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * columns + x + threadIdx.x];
    __syncthreads();
    out[(x + threadIdx.y) * rows + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

void run(const float *in, float *out, int rows, int columns) {
    const dim3 grid(columns / 32, rows / 32), block(32, 32);
    flip<<<grid, block>>>(in, out, rows, columns);
    flip_by_tile<<<grid, block>>>(in, out, rows, columns);
}
