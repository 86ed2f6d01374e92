"""Builds one extension per `funtools/_native/*.pyx`; each names its C sources in its first line."""

import os
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all", "-fno-wrapv"]
CHECKS = [*SANITIZERS, "-O1", "-g1"] if os.environ.get("FUNTOOLS_SANITIZE") else []
KERNELS = Extension(
    "*",
    ["funtools/_native/*.pyx"],
    include_dirs=["csrc"],
    depends=sorted(glob("csrc/*.h")),
    extra_compile_args=["-std=c11", "-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno", *CHECKS],
    extra_link_args=CHECKS,
)
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}

setup(
    ext_modules=cythonize([KERNELS], compiler_directives=DIRECTIVES, build_dir="build/cython"),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
