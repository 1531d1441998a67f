"""The words that CUDA C++ has for PTX's directives."""

from ptxfit.model.terms import Quote, Terms

_ATTRIBUTES = {
    ".maxntid": "__launch_bounds__",
    ".minnctapersm": "__launch_bounds__",
    ".maxnreg": "__maxnreg__",
    ".reqntid": "__block_size__",
}


class CudaTerms(Terms):
    is_source = True
    both_bounds = "__launch_bounds__ with both arguments"
    ways_to_cap = "a second argument to it"
    dynamic_shared = "extern __shared__"
    why_shared_is_unknown = "no launch of it was found"
    why_gpu_is_assumed = "no flag names an architecture that nvcc has"

    def directive(self, name: str, value: int | None = None, quote: Quote = str) -> str:
        if name not in _ATTRIBUTES:
            return super().directive(name, value)
        arguments = f"..., {value}" if name == ".minnctapersm" else value
        return quote(_ATTRIBUTES[name] if value is None else f"{_ATTRIBUTES[name]}({arguments})")


CUDA_TERMS = CudaTerms()
