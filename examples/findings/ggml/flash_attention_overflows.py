"""Flash attention sums float16 values in float16, even when float32 is asked for.

The sum is divided only at the end, so it overflows where the mean does not.
"""

from one_op import F16, F32, call, compute, op, report, tensor

KEYS, PRECISION_F32 = 128, 10
query, keys = tensor(F32, [0], 1), tensor(F16, [0] * KEYS, 1, KEYS)
values = tensor(F16, [512] * KEYS, 1, KEYS)
result = op("flash_attn_ext", query, keys, values, None, 1.0, 0.0, 0.0)
call("flash_attn_ext_set_prec", result, PRECISION_F32)
report([512.0], compute(result))
