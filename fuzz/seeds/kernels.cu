extern __shared__ float dynamic[];
__noinline__ __device__ float twice(float *p) { return 2 * p[(int)*p]; }
template <int N>
__global__ void __launch_bounds__(1024, 2) hold(volatile float *p) {
    __shared__ float tile[64];
    float held[N];
    for (int i = 0; i < N; ++i) held[i] = p[i];
    tile[threadIdx.x] = dynamic[1] + twice(dynamic);
    __syncthreads();
    for (int i = 0; i < N; ++i) p[i] = held[i] + tile[1];
}
template __global__ void hold<30>(volatile float *);
