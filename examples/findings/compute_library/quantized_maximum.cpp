// Maximum and minimum of quantised int8 truncate in their vector loop, and round in its tail.
#include <arm_compute/runtime/NEON/functions/NEElementwiseOperations.h>

#include "tensors.hpp"

int main()
{
    Of<int8_t> input({17U}, DataType::QASYMM8_SIGNED, {0.9f, 0});
    Of<int8_t> output({17U}, DataType::QASYMM8_SIGNED, {1, 0});
    NEElementwiseMax maximum;
    maximum.configure(&input, &input, &output);
    input.fill({1}), output.fill({0});
    maximum.run();
    std::printf("the 17th of equal elements: %d\n", output[16]);
    return report(1, output[0]); // 0.9 is nearest to 1.
}
