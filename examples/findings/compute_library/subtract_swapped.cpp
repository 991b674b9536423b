// Quantised 16-bit subtraction swaps its inputs if the last axis of either has size 1.
#include <arm_compute/runtime/NEON/functions/NEArithmeticSubtraction.h>

#include "tensors.hpp"

int main()
{
    Of<int16_t> first({1U}, DataType::QSYMM16, {1, 0}), second({1U}, DataType::QSYMM16, {1, 0});
    Of<int16_t> output({1U}, DataType::QSYMM16, {1, 0});
    NEArithmeticSubtraction subtract;
    subtract.configure(&first, &second, &output, ConvertPolicy::SATURATE);
    first.fill({5}), second.fill({3}), output.fill({0});
    subtract.run();
    return report(5 - 3, output[0]);
}
