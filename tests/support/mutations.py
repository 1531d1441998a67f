"""Seeded edits of a module whose kernels depend on each other in every way that PTX has."""

from support import holding, kernel, module

TANGLED = module(
    ".extern .shared .align 16 .b8 dynamic[];",
    ".shared .b8 common[64];",
    ".func leaf() { .shared .b8 own[256]; bar.sync 3; ret; }",
    ".func branch()\n{\ncall leaf;\nret;\n}",
    ".func pointed()\n{\nbar.sync 5;\nret;\n}",
    "// é😀\n// ptxfit: threads=100",
    kernel("/* 😀 */ call branch;\nst.shared.u32 [common], 1;", name="calls"),
    holding(40, name="holds", bounds=".maxntid 1024"),
    "// ptxfit: dynamic-shared=48K\n.global .u32 between;",
    kernel("L: /* é */ st.shared.u32 [dynamic], %r1;\n@%p1 bra L;", name="loops"),
    kernel("mov.u32 %r1, 7;", name="plain"),
    kernel("mov.u64 %rd1, pointed;\nP: .callprototype _ ();\ncall %rd1, P;", name="points"),
)
_INSERTS = [
    *'{};"\n,😀é9',
    *("", "", "\r\n", "/*", "*/", "//", ".entry ", ".func ", "\n}\n", "#define %r1 2\n"),
    *("call leaf;", "call pointed;", "mov.u64 %rd2, leaf;", "mov.u64 %rd2, plain;", "bar.sync 9;"),
    *(".shared .b8 more[4096];", ".extern .shared .align 512 .b8 wide[];", ".maxnreg 32\n"),
    *("// ptxfit: threads=64\n", ".version 8.0\n.target sm_90\n", kernel(name="plain") + "\n"),
]


def random_edit(rng, text):
    """Start, end and new text. It never parts a CRLF, as no position lies inside one."""
    anywhere = rng.randrange(len(text) + 1)
    start = rng.choice([anywhere, text.rfind("\n", 0, anywhere) + 1])
    end = min(start + rng.choice([0, 0, 0, 1, 5, 60]), len(text))
    start, end = (at - (at > 0 and text[at - 1 : at + 1] == "\r\n") for at in (start, end))
    return start, end, rng.choice(_INSERTS)


def mutated(rng, text, edits):
    for _ in range(edits):
        start, end, new = random_edit(rng, text)
        text = text[:start] + new + text[end:]
    return text
