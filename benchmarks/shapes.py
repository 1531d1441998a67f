"""Kernels as a person writes them, in several shapes and any size.

Each shape takes the number of 32-bit values that it keeps, a multiple of four. Nothing is fitted
to these: they show whether the estimate follows the code.
"""

from collections.abc import Callable

Lines = list[str]
Ending = Callable[[str, str, int], Lines]
"""Writes out a kernel's values, given their type, their registers' prefix and their number."""
Shape = Callable[[int, Ending], Lines]

BOUNDS = ("", ".maxntid 256", ".reqntid 128", ".maxntid 128 .minnctapersm 2", ".maxnreg 232")


def kernel_of(shape: Shape, values: int, ending: Ending, bounds: str = "") -> str:
    return "\n".join([
        f".visible .entry {shape.__name__}_{values}(",
        f"    .param .u64 in, .param .u64 out, .param .u32 turns, .param .f32 scale) {bounds}",
        "{",
        ".reg .f32 %f<256>, %x<256>, %y<4>, %scale;",
        ".reg .f64 %d<128>, %rate;",
        ".reg .b32 %r<256>, %t, %i, %turns, %near, %mixed;",
        ".reg .b64 %q<128>, %in, %out, %offset, %wide;",
        ".reg .pred %more;",
        ".shared .align 16 .b8 tile[8192];",
        "ld.param.u64 %in, [in];",
        "ld.param.u64 %out, [out];",
        "ld.param.u32 %turns, [turns];",
        "ld.param.f32 %scale, [scale];",
        "mov.u32 %t, %tid.x;",
        "mul.wide.u32 %offset, %t, 16;",
        "add.u64 %in, %in, %offset;",
        "add.u64 %out, %out, %offset;",
        *shape(values, ending),
        "ret;",
        "}",
    ])  # fmt: skip


def float_state(values: int, ending: Ending) -> Lines:
    turn = [f"fma.rn.f32 %f{n}, %f{n}, %scale, %f{(n + 1) % values};" for n in range(values)]
    return [*_loaded("f32", "%f", values), *_loop(turn), *ending("f32", "%f", values)]


def integer_state(values: int, ending: Ending) -> Lines:
    turn = []
    for n in range(values):
        turn += [
            f"shf.l.wrap.b32 %mixed, %r{(n + 1) % values}, %r{(n + 1) % values}, 7;",
            f"xor.b32 %mixed, %mixed, %r{(n + 3) % values};",
            f"add.u32 %r{n}, %r{n}, %mixed;",
        ]
    return [*_loaded("b32", "%r", values), *_loop(turn), *ending("b32", "%r", values)]


def double_state(values: int, ending: Ending) -> Lines:
    count = values // 2
    turn = [f"fma.rn.f64 %d{n}, %d{(n + 1) % count}, %rate, %d{n};" for n in range(count)]
    start = ["cvt.f64.f32 %rate, %scale;", *_loaded("f64", "%d", count)]
    return [*start, *_loop(turn), *ending("f64", "%d", count)]


def long_state(values: int, ending: Ending) -> Lines:
    count, turn = values // 2, []
    for n in range(count):
        turn += [f"shr.u64 %wide, %q{(n + 1) % count}, 11;", f"xor.b64 %q{n}, %q{n}, %wide;"]
    return [*_loaded("b64", "%q", count), *_loop(turn), *ending("b64", "%q", count)]


def accumulators(values: int, ending: Ending) -> Lines:
    turn = ["ld.global.f32 %x0, [%in];", "add.u64 %in, %in, 4096;"]
    turn += [f"fma.rn.f32 %f{n}, %x0, {n + 1}.5, %f{n};" for n in range(values)]
    return [*_zeroed(values), *_loop(turn), *ending("f32", "%f", values)]


def moments(values: int, ending: Ending) -> Lines:
    """Sums of the powers of each input."""
    turn = ["ld.global.f32 %x0, [%in];", "add.u64 %in, %in, 4096;", "mov.f32 %x1, %x0;"]
    for n in range(values):
        turn += [f"add.f32 %f{n}, %f{n}, %x1;", "mul.rn.f32 %x1, %x1, %x0;"]
    return [*_zeroed(values), *_loop(turn), *ending("f32", "%f", values)]


def largest(values: int, ending: Ending) -> Lines:
    """Keeps the largest inputs, in order."""
    turn = ["ld.global.f32 %x0, [%in];", "add.u64 %in, %in, 4096;"]
    for n in range(values):
        turn += [f"min.f32 %x1, %f{n}, %x0;", f"max.f32 %f{n}, %f{n}, %x0;", "mov.f32 %x0, %x1;"]
    return [*_zeroed(values), *_loop(turn), *ending("f32", "%f", values)]


def polynomial(values: int, ending: Ending) -> Lines:
    """Its coefficients stay in registers while the inputs pass, and are not written out."""
    turn = ["ld.global.f32 %x0, [%out];", "mov.f32 %x1, %f0;"]
    turn += [f"fma.rn.f32 %x1, %x1, %x0, %f{n};" for n in range(1, values)]
    turn += ["st.global.f32 [%out], %x1;", "add.u64 %out, %out, 4096;"]
    return [*_loaded("f32", "%f", values), *_loop(turn)]


def shared_tile(values: int, ending: Ending) -> Lines:
    """A register tile of four columns, as in an SGEMM."""
    start = ["mov.u32 %near, tile;", "mad.lo.u32 %near, %t, 4, %near;"]
    turn = [*_outer_product("shared", "%near", values), "add.u32 %near, %near, 32;"]
    return [*start, *_zeroed(values), *_loop(turn), *ending("f32", "%f", values)]


def global_tile(values: int, ending: Ending) -> Lines:
    turn = [*_outer_product("global", "%in", values), "add.u64 %in, %in, 4096;"]
    return [*_zeroed(values), *_loop(turn), *ending("f32", "%f", values)]


def staged_vectors(values: int, ending: Ending) -> Lines:
    """Loads them four at a time, and holds them across a barrier."""
    quads = [f"{{%f{n}, %f{n + 1}, %f{n + 2}, %f{n + 3}}}" for n in range(0, values, 4)]
    loads = [f"ld.global.v4.f32 {quad}, [%in+{512 * n}];" for n, quad in enumerate(quads)]
    scaled = [f"mul.f32 %f{n}, %f{n}, %scale;" for n in range(values)]
    return [*loads, "bar.sync 0;", *scaled, *ending("f32", "%f", values)]


def one_by_one(kind: str, prefix: str, count: int) -> Lines:
    return [f"st.global.{kind} [%out+{512 * n}], {prefix}{n};" for n in range(count)]


def as_vectors(kind: str, prefix: str, count: int) -> Lines:
    width, names = 4 if kind.endswith("32") else 2, [f"{prefix}{n}" for n in range(count)]
    return [
        f"st.global.v{width}.{kind} [%out+{512 * n}], {{{', '.join(names[n : n + width])}}};"
        for n in range(0, count, width)
    ]


def summed(kind: str, prefix: str, count: int) -> Lines:
    opcode = f"add.{kind.replace('b', 'u')}"
    sums = [f"{opcode} {prefix}0, {prefix}0, {prefix}{n};" for n in range(1, count)]
    return [*sums, f"st.global.{kind} [%out], {prefix}0;"]


ENDINGS = (one_by_one, as_vectors, summed)
SHAPES = (
    float_state, integer_state, double_state, long_state, accumulators, moments, largest,
    polynomial, shared_tile, global_tile, staged_vectors,
)  # fmt: skip


def _loop(turn: Lines) -> Lines:
    again = ["add.u32 %i, %i, 1;", "setp.lt.u32 %more, %i, %turns;", "@%more bra TURN;"]
    return ["mov.u32 %i, 0;", "TURN:", *turn, *again]


def _outer_product(space: str, address: str, values: int) -> Lines:
    lines = [f"ld.{space}.f32 %y{n}, [{address}+{132 * n}];" for n in range(4)]
    for row in range(values // 4):
        lines.append(f"ld.{space}.f32 %x{row}, [{address}+{1024 + 68 * row}];")
        sums = (f"%f{4 * row + n}" for n in range(4))
        lines += [f"fma.rn.f32 {each}, %x{row}, %y{n}, {each};" for n, each in enumerate(sums)]
    return lines


def _zeroed(count: int) -> Lines:
    return [f"mov.f32 %f{n}, 0.0;" for n in range(count)]


def _loaded(kind: str, prefix: str, count: int) -> Lines:
    return [f"ld.global.{kind} {prefix}{n}, [%in+{512 * n}];" for n in range(count)]
