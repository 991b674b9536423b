"""Cases that copy their input, and kernels that spoil the copy, for testing heat maps."""

import numpy as np

from checking import check
from tiny_suites import INT, array, exact, operand
from tvcore import Node
from tvcore.model.case import Case, DataSet


def copying(op, values, type="int32"):
    x = array(values, type)
    ends = (operand("input", x.shape, type),), (operand("output", x.shape, type),)
    id = f"{op}/{type}/{'x'.join(map(str, x.shape))}"
    return Case(id, Node(op, {}, *ends), {}, INT, (DataSet("rising", (x,), (exact(x, type),)),))


def rising(op, *shape):
    """A case whose elements count up from 1."""
    return copying(op, np.arange(np.prod(shape, dtype=int)).reshape(shape) + 1)


def spoilt(case, where, value=0, layout=None):
    """The outcome of a kernel that copies, and then stores `value` at each index in `where`."""

    class Spoils:
        layouts = {"input": layout, "output": layout} if layout else {}

        def prepare(self, node):
            def kernel(inputs, outputs):
                outputs[0][...] = inputs[0]
                for index in where:
                    outputs[0][index] = value

            return kernel

    return check(Spoils, case, diagnose=True, pictures=True)


# The first and last rows and columns of an image.
BORDER = np.s_[:, 0], np.s_[:, -1], np.s_[:, :, 0], np.s_[:, :, -1]
