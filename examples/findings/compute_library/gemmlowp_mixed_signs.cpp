// gemmlowp accepts an unsigned A with a signed B, and reads B as unsigned.
#include <arm_compute/runtime/NEON/functions/NEGEMMLowpMatrixMultiplyCore.h>

#include "tensors.hpp"

int main()
{
    Of<uint8_t> a({1U, 1U}, DataType::QASYMM8, {1, 0});
    Of<int8_t> b({1U, 1U}, DataType::QASYMM8_SIGNED, {1, 0});
    Of<int32_t> product({1U, 1U}, DataType::S32);
    NEGEMMLowpMatrixMultiplyCore gemm;
    if (!gemm.validate(a.info(), b.info(), nullptr, product.info()))
        return 0; // To refuse it would be right too.
    gemm.configure(&a, &b, nullptr, &product);
    a.fill({1}), b.fill({-1}), product.fill({0});
    gemm.run();
    return report(-1, product[0]);
}
