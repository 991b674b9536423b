// Quantised 8-bit subtraction truncates in its vector loop if an input is broadcast, and rounds
// elsewhere. The kernel asks for __aarch64_, with one underscore too few.
#include <arm_compute/runtime/NEON/functions/NEArithmeticSubtraction.h>

#include "tensors.hpp"

int main()
{
    Of<uint8_t> first({17U}, DataType::QASYMM8, {0.9f, 0}), second({1U}, DataType::QASYMM8, {1, 0});
    Of<uint8_t> output({17U}, DataType::QASYMM8, {1, 0});
    NEArithmeticSubtraction subtract;
    subtract.configure(&first, &second, &output, ConvertPolicy::SATURATE);
    first.fill({1}), second.fill({0}), output.fill({0});
    subtract.run();
    std::printf("the 17th of equal elements: %d\n", output[16]);
    return report(1, output[0]); // 0.9 is nearest to 1.
}
