import lzma

import numpy as np
import pytest


@pytest.fixture(scope="session")
def numbers():
    """A column of a command's output, with NaN for NA."""
    return lambda table, name: np.array([float(value.replace("NA", "nan")) for value in table[name]])


@pytest.fixture(scope="session")
def gwas(example):
    return example / "gwas"


@pytest.fixture(scope="session")
def example_ld(funtools, gwas, tmp_path_factory):
    path = tmp_path_factory.mktemp("ld") / "ld.h5"
    funtools("ldsc-weight", "ld", "--bfile", gwas / "panel", "--annot", gwas / "regions", "-o", path)
    return path


@pytest.fixture(scope="session")
def exported(funtools, example_ld):
    funtools("export", example_ld, "--format", "ldsc", "-o", example_ld.parent / "ldsc")
    return example_ld.parent / "ldsc"


@pytest.fixture(scope="session")
def hapmap3(real_data, tmp_path_factory):
    """The prefix of the real panel, which has chromosomes 1 and 20 to 22."""
    directory = tmp_path_factory.mktemp("hapmap3")
    for path in (real_data / "genotypes/eur_hapmap3").iterdir():
        (directory / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
    return f"{directory}/@_filt"
