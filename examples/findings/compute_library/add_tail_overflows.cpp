// In a row's tail, quantised addition and subtraction overflow int32 when they add the zero point.
#include <arm_compute/runtime/NEON/functions/NEArithmeticAddition.h>

#include "tensors.hpp"

int main()
{
    Of<uint8_t> input({17U}, DataType::QASYMM8, {1, 0});
    Of<uint8_t> output({17U}, DataType::QASYMM8, {0x1p-31f, 1});
    NEArithmeticAddition add;
    add.configure(&input, &input, &output, ConvertPolicy::SATURATE);
    input.fill({1}), output.fill({7});
    add.run();
    std::printf("the first of equal elements: %d\n", output[0]);
    return report(255, output[16]);
}
