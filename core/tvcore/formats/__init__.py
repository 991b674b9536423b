"""Other programs' formats. `tosa` and `onnx` need extras, so import them late."""

from pathlib import Path

# The interface between a C backend and both the exec runner and the C export.
C_HEADER = Path(__file__).with_name("c") / "tvrunner.h"
