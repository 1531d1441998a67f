import pytest

from ptxfit.hardware.gpus import find_gpu


@pytest.mark.parametrize(
    ("printed", "name", "arch", "sm_count"),
    [
        ("NVIDIA A100-SXM4-80GB", "A100", "sm_80", 108),
        ("NVIDIA A100 80GB PCIe", "A100", "sm_80", 108),
        ("NVIDIA H100 80GB HBM3", "H100", "sm_90", 132),
        ("NVIDIA H100 PCIe", "H100 PCIe", "sm_90", 114),
        ("NVIDIA H100-PCIE-80GB", "H100 PCIe", "sm_90", 114),
        ("Tesla V100-SXM2-16GB", "V100", "sm_70", 80),
        ("Tesla P100-PCIE-16GB", "P100", "sm_60", 56),
        ("NVIDIA B300 SXM6 AC", "B300", "sm_103", 148),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", "RTX PRO 6000 Blackwell", "sm_120", 188),
        ("NVIDIA GeForce RTX 4090\n", "RTX 4090", "sm_89", 128),
        # These have other numbers of SMs than the cards whose names they nearly share.
        ("NVIDIA GeForce RTX 4090 Laptop GPU", "RTX 4090 Laptop GPU", "sm_89", None),
        ("NVIDIA GeForce RTX 3090 Ti", "RTX 3090 Ti", "sm_86", None),
        ("NVIDIA A10G", "A10G", "sm_86", None),
        ("NVIDIA GH200 480GB", "GH200", "sm_90", None),
        ("NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada Generation", "sm_89", None),
        ("Quadro RTX 6000", "Quadro RTX 6000", "sm_75", None),
        ("NVIDIA RTX A6000", "RTX A6000", "sm_86", None),
        ("NVIDIA GeForce RTX 2050", "RTX 2050", "sm_86", None),
    ],
)
def test_a_name_as_nvidia_smi_prints_it(printed, name, arch, sm_count):
    gpu = find_gpu(printed)
    assert (gpu.name, gpu.architecture.name, gpu.sm_count) == (name, arch, sm_count)
    assert find_gpu(gpu.name) == gpu


@pytest.mark.parametrize("name", ["NVIDIA A1000-SXM4", "RTX 6000", "80GB", "NVIDIA"])
def test_no_card_is_guessed(name):
    with pytest.raises(ValueError, match="unknown gpu"):
        find_gpu(name)
