// Without dot-product instructions (qemu-aarch64 -cpu cortex-a53), gemmlowp adds pairs of int8
// products in 16 bits. Twice -128 * -128 overflows.
#include <arm_compute/runtime/NEON/functions/NEGEMMLowpMatrixMultiplyCore.h>

#include "tensors.hpp"

int main()
{
    Of<int8_t> a({9U, 1U}, DataType::QASYMM8_SIGNED, {1, 0});
    Of<int8_t> b({1U, 9U}, DataType::QASYMM8_SIGNED, {1, 0});
    Of<int32_t> product({1U, 1U}, DataType::S32);
    NEGEMMLowpMatrixMultiplyCore gemm;
    gemm.configure(&a, &b, nullptr, &product);
    a.fill({-128}), b.fill({-128}), product.fill({0});
    gemm.run();
    return report(9 * 128 * 128, product[0]);
}
