"""Python with and without kernels. The server and both clients must agree on each."""

_FUNCTION = "def k(x):\n    pass\n"

WITH_TRITON = [
    *(
        f"{start}\n{_FUNCTION}"
        for start in (
            "import triton\n@triton.jit",
            "import triton\n@ triton.jit(debug=True)",
            "import triton\n@triton.jit(\n    do_not_specialize=['x'],\n)\n@other",
            "import triton\n@triton.autotune(\n    [],\n    key=[],\n)\n@triton.runtime.jit",
            "import os, triton as tr\n@tr.jit",
            "from triton import jit\n@jit",
            "from triton import *\n@jit",
            "from triton import cdiv, jit as J  # J\n@J()",
            "from triton import (\n    cdiv,  # one, two\n    jit as compiled,\n)\n@compiled",
            "from triton.runtime.jit import jit\n@jit",
            "from triton import runtime as rt\n@rt.jit",
            "from triton.experimental import gluon\n@gluon.jit",
            "from triton.experimental import gluon as g\n@g.jit",
            "import triton.experimental.gluon\n@triton.experimental.gluon.jit",
            "from project.triton_utils import tl, triton\n@triton.jit",
            "from .compat import triton as t\n@t.jit",
            "import triton\njit = triton.jit\nagain = jit\n@again",
            "import triton\ndebugged = triton.jit(debug=True)\n@debugged",
            "import functools, triton\nj = functools.partial(triton.jit, debug=True)\n@j",
            "import triton\nfrom functools import partial\n@partial(triton.jit, debug=True)",
            "try:\n    from triton import jit\nexcept ImportError:\n    jit = plain\n@jit",
            "triton = load_lazily()\n@triton.jit",
        )
    ),
    f"import triton\n{_FUNCTION}kernel = triton.jit(k)\n",
]

WITH_CUDA = [
    "source = 'extern \"C\" __global__ void add(float* x) {}'\n",
    'source = """\n__global__\n__launch_bounds__(128)\nvoid\nadd (float* x) {}"""\n',
    "source = f'static void __global__ {name}(float* x) {{}}'\n",
]

WITH_NONE = [
    f"{start}\n{_FUNCTION}"
    for start in (
        "from numba import jit\n@jit",
        "import triton.testing\nfrom jax import jit\n@jit",
        "import jax, triton\n@jax.jit",
        "import triton\nfrom numba import cuda\n@cuda.jit",
        "import jax, triton\nfrom functools import partial\n@partial(jax.jit, donate_argnums=0)",
        "import triton\n# @triton.jit",
        "from triton import jit\nalias = jit\n@other",
        "import triton\n@triton.jitter",
        "import not_triton\n@not_triton.jit",
        "# A __global__ function returns void (always).",
    )
]
