scaled_sum: {bfloat16: {scale: 2}}
