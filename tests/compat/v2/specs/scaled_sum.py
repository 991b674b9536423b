def reference(input1, input2, *, times):
    return input1 + times * input2
