"""Element types that the product lacks, written as a contributor would add them."""

import shutil
from pathlib import Path

import tvcore
from tvcore.model import types

ROWS = """
    _integer("uint4", np.uint8, 4, "u4", Codes()),
    _integer("uint16", np.uint16, 16, "", Codes()),
    _float("float4_e2m1", ml_dtypes.float4_e2m1fn, "", Codes()),
    _float("float6_e3m2", ml_dtypes.float6_e3m2fn, "", Codes()),
    _float("float8_e8m0", ml_dtypes.float8_e8m0fnu, "", Codes()),
"""
TRIAL_TYPES = {row.name: row for row in eval(f"({ROWS})", vars(types))}


def core_with_trial_types(folder):
    """Copy tvcore into `folder`, and add the rows to its table. Nothing else is edited."""
    copy = shutil.copytree(Path(tvcore.__file__).parent, folder / "tvcore")
    table = copy / "model/types.py"
    table.write_text(table.read_text().replace("_ROWS = (\n", f"_ROWS = ({ROWS}"))
