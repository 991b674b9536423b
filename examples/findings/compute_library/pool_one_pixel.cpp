// Padded NHWC pooling of a single pixel reads before its input, for all outputs but the first.
#include <arm_compute/runtime/NEON/functions/NEPoolingLayer.h>

#include "tensors.hpp"

int main()
{
    Of<float> input({4U, 1U, 1U}, DataType::F32), output({4U, 2U, 1U}, DataType::F32);
    input.info()->set_data_layout(DataLayout::NHWC),
        output.info()->set_data_layout(DataLayout::NHWC);
    PadStrideInfo both_sides(1, 1, 1, 1, 0, 0, DimensionRoundingType::FLOOR);
    PoolingLayerInfo info(PoolingType::MAX, Size2D(2, 1), DataLayout::NHWC, both_sides);
    NEPoolingLayer pool;
    pool.configure(&input, &output, info);
    input.fill({7}), output.fill({0});
    pool.run();
    return report(7, output[4]);
}
