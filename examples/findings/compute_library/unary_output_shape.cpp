// The validate() of the unary functions accepts an output that is smaller than the input.
#include <arm_compute/runtime/NEON/functions/NEElementwiseUnaryLayer.h>

#include "tensors.hpp"

int main()
{
    TensorInfo input({2U}, 1, DataType::F32), output({1U}, 1, DataType::F32);
    return report(false, bool(NEAbsLayer::validate(&input, &output)));
}
