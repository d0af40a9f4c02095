"""Settings that NumPy reads once, as it is imported."""

import os
import re
from contextlib import suppress
from pathlib import Path


def tune_numpy() -> None:
    # Nothing here multiplies large matrices, and starting the BLAS threads slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # On AMD's Zen 4, NumPy sorts four times slower with AVX-512 than with AVX2.
    with suppress(OSError), Path("/proc/cpuinfo").open() as processors:
        if (
            re.search(r"AuthenticAMD\ncpu family\s*: 25\n", processors.read(200))
            and "NPY_ENABLE_CPU_FEATURES" not in os.environ
        ):
            os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")
