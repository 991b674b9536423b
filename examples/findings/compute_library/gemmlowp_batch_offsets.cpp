// With a B for each batch, gemmlowp multiplies A's offset by the wrong column sums.
#include <arm_compute/runtime/NEON/functions/NEGEMMLowpMatrixMultiplyCore.h>

#include "tensors.hpp"

int main()
{
    Of<uint8_t> a({1U, 1U, 2U}, DataType::QASYMM8, {1, /*added to A=*/1});
    Of<uint8_t> b({1U, 1U, 2U}, DataType::QASYMM8, {1, 0});
    Of<int32_t> product({1U, 1U, 2U}, DataType::S32);
    NEGEMMLowpMatrixMultiplyCore gemm;
    gemm.configure(&a, &b, nullptr, &product);
    a.fill({2, 3}), b.fill({5, 7}), product.fill({0});
    gemm.run();
    return report((3 + 1) * 7, product[1]);
}
