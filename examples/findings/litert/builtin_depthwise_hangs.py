"""The built-in float DEPTHWISE_CONV_2D never returns with more than 4832 output channels."""

import os
import threading

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from one_op import BUILTIN, Tensor, load

x = np.ones((1, 1, 1, 4833), np.float32)
inputs = [x, Tensor(x, constant=True), Tensor(x.ravel(), constant=True)]
options = schema.DepthwiseConv2DOptionsT(strideW=1, strideH=1, depthMultiplier=1)
interpreter = load(BUILTIN, "DEPTHWISE_CONV_2D", inputs, options=options)
call = threading.Thread(target=interpreter.invoke)
call.start()
call.join(2)
hangs = call.is_alive()
print("right  it returns\nactual", "no answer in 2 s" if hangs else "it returns", flush=True)
os._exit(hangs)
