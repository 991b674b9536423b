// gemmlowp accepts a B for each batch, and its assembly kernels then compute only the first batch.
// They are right if A and the product have their batches on a fourth axis, which no header says.
#include <arm_compute/runtime/NEON/functions/NEGEMMLowpMatrixMultiplyCore.h>

#include "tensors.hpp"

int main()
{
    Of<int8_t> a({1U, 1U, 2U}, DataType::QASYMM8_SIGNED, {1, 0});
    Of<int8_t> b({1U, 1U, 2U}, DataType::QASYMM8_SIGNED, {1, 0});
    Of<int32_t> product({1U, 1U, 2U}, DataType::S32);
    NEGEMMLowpMatrixMultiplyCore gemm;
    if (!gemm.validate(a.info(), b.info(), nullptr, product.info()))
        return 0; // To refuse it would be right too.
    gemm.configure(&a, &b, nullptr, &product);
    a.fill({2, 3}), b.fill({5, 7}), product.fill({0});
    gemm.run();
    return report(3 * 7, product[1]);
}
