"""What each access to shared and global memory costs a warp, from PTX and the block's shape.

`walk` follows the kernel for all its threads at once, `pricing` turns each address into a cost,
and `tracing` puts them together. Importing this package loads none of them.

Arithmetic on thread indices is exact, and what is the same across a warp stays symbolic. Where such
a value is shifted, masked or swizzled together with the lane, several sets of values are tried and
must agree. Atomics are priced as stores are. The analysis assumes that:

- pointer parameters are aligned as those from `cudaMalloc` are, and indices do not overflow;
- a run-time bound, as in `if (i < n)` or `min(i, n)`, lets the whole warp through, although the one
  warp that it cuts can cost more or less;
- rows that are a run-time stride apart do not overlap.
"""
