"""The names of cards as `nvidia-smi` prints them, such as `NVIDIA A100-SXM4-80GB`."""

import re

_MAKER = re.compile(r"\A(?:(?:NVIDIA|GEFORCE|TESLA) )+", re.IGNORECASE)
# These say how a chip is packaged, which changes nothing that an SM has.
_PACKAGING = re.compile(
    r" (?:[0-9]+GB?|HBM[0-9]E?|SXM[0-9]?|PCIE|DGXS|FHHL|AC|PC|LS|\(NVGPU\)"
    r"|(?:MAX Q )?(?:SERVER|WORKSTATION) EDITION)(?= |\Z)",
    re.IGNORECASE,
)
# Cards of which ptxfit knows the architecture, and not the number of SMs.
_SERIES = {
    r"GTX 9[5-8]0|M40|M60": 52,
    r"GTX 10[5-8]0|P40?|QUADRO P[0-9]{3,4}|TITAN XP": 61,
    r"V100S|TITAN V|QUADRO GV100": 70,
    r"GTX 16[356]0|RTX 20[678]0|TITAN RTX|QUADRO (?:RTX |T)[0-9]000|T4G|T[0-9]{3,4}": 75,
    r"A30|A800": 80,
    r"RTX (?:2050|30[5-9]0|A[0-9]{3,4})|A2|A10G|A16": 86,
    r"ORIN": 87,
    r"RTX 40[5-9]0|RTX [0-9]{3,4} (?:SFF )?ADA GENERATION|L2|L20|L40": 89,
    r"H100 NVL|H200 NVL|H800|H20|GH200": 90,
    r"RTX 50[5-9]0|RTX PRO [0-9]{3,4} BLACKWELL": 120,
}
_EDITION = r"(?: (?:TI|SUPER|D|GENERATION|LAPTOP GPU|WITH MAX Q DESIGN))*"


def model_of(card: str) -> str:
    """Return `A100` for `NVIDIA A100-SXM4-80GB`."""
    words = " ".join(re.split(r"[\s_-]+", card.strip()))
    model = _PACKAGING.sub("", _MAKER.sub("", words))
    # Alone among them, the H100 has fewer SMs on a PCIe card.
    return "H100 PCIe" if model.upper() == "H100" and "PCIE" in words.upper() else model


def capability_of(model: str) -> int | None:
    """Return 86 for `RTX 3080 Ti`, or None if its series is not known."""
    for series, number in _SERIES.items():
        if re.fullmatch(f"(?:{series}){_EDITION}", model.upper()):
            return number
    return None
