"""Speed and memory beside peers. docs/performance.md explains the method."""

import os

# OpenBLAS reads these as it loads. The first two can slow it down; the last stops its idle
# threads from spinning on the cores while the other side is timed.
os.environ.pop("OPENBLAS_L2_SIZE", None)
if os.environ.get("NUMBA_CPU_NAME") != "haswell":
    os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "20"
os.environ["KMP_BLOCKTIME"] = "1"  # The same, for the OpenMP threads of PyTorch.
