// What the programs here share. examples/compute_library/README.md says how to build them.
#pragma once

#include <cstdio>
#include <vector>

#include <arm_compute/core/Helpers.h>
#include <arm_compute/runtime/Tensor.h>

using namespace arm_compute;

// A tensor of elements T. Sizes count from the last axis, and so do coordinates.
template <class T> struct Of : Tensor {
    Of(TensorShape shape, DataType type, QuantizationInfo quantization = {})
    {
        allocator()->init(TensorInfo(shape, 1, type, quantization));
    }

    // Only after configure(), which may ask for padding. The values repeat until the tensor is
    // full.
    void fill(std::vector<T> values)
    {
        if (!buffer())
            allocator()->allocate();
        for (size_t i = 0; i < info()->tensor_shape().total_size(); i++)
            (*this)[i] = values[i % values.size()];
    }

    T &operator[](int index)
    {
        return *reinterpret_cast<T *>(ptr_to_element(index2coords(info()->tensor_shape(), index)));
    }
};

// The exit status: 1 while the fault is there.
inline int report(double right, double actual)
{
    std::printf("right %.10g, actual %.10g\n", right, actual);
    return right != actual;
}
