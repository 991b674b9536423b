// Average pooling of int8 adds 0.5 and truncates, which is one too much for a negative mean.
#include <arm_compute/runtime/NEON/functions/NEPoolingLayer.h>

#include "tensors.hpp"

int main()
{
    Of<int8_t> input({1U}, DataType::QASYMM8_SIGNED, {1, 0});
    Of<int8_t> output({1U}, DataType::QASYMM8_SIGNED, {1, 0});
    input.info()->set_data_layout(DataLayout::NHWC),
        output.info()->set_data_layout(DataLayout::NHWC);
    NEPoolingLayer pool;
    pool.configure(&input, &output, PoolingLayerInfo(PoolingType::AVG, 1, DataLayout::NHWC));
    input.fill({-5}), output.fill({0});
    pool.run();
    return report(-5, output[0]);
}
