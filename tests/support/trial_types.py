"""Element types that the product lacks, written as a contributor would add them."""

import shutil
from pathlib import Path

import tvcore
from tvcore.model import types

ROWS = """
    _integer("uint2", np.uint8, 2, "u2", Codes()),
    _integer("uint16", np.uint16, 16, "", Codes()),
    _float("float8_e3m4", ml_dtypes.float8_e3m4, "", Codes()),
"""
TRIAL_TYPES = {row.name: row for row in eval(f"({ROWS})", vars(types))}


def core_with_trial_types(folder):
    """Copy tvcore into `folder`, and add the rows to its table. Nothing else is edited."""
    copy = shutil.copytree(Path(tvcore.__file__).parent, folder / "tvcore")
    table = copy / "model/types.py"
    table.write_text(table.read_text().replace("_ROWS = (\n", f"_ROWS = ({ROWS}"))
