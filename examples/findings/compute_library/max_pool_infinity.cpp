// Max pooling starts from the lowest finite number, and returns that for a window of -inf.
#include <cmath>

#include <arm_compute/runtime/NEON/functions/NEPoolingLayer.h>

#include "tensors.hpp"

int main()
{
    Of<float> input({1U}, DataType::F32), output({1U}, DataType::F32);
    input.info()->set_data_layout(DataLayout::NHWC),
        output.info()->set_data_layout(DataLayout::NHWC);
    NEPoolingLayer pool;
    pool.configure(&input, &output, PoolingLayerInfo(PoolingType::MAX, 1, DataLayout::NHWC));
    input.fill({-INFINITY}), output.fill({0});
    pool.run();
    return report(-INFINITY, output[0]);
}
