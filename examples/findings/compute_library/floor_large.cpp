// Floor goes through int32, four elements at a time. Large numbers and infinities become ±2^31,
// and NaN and -0 become 0.
#include <arm_compute/runtime/NEON/functions/NEFloor.h>

#include "tensors.hpp"

int main()
{
    Of<float> input({4U}, DataType::F32), output({4U}, DataType::F32);
    NEFloor floor;
    floor.configure(&input, &output);
    input.fill({3e9f}), output.fill({0});
    floor.run();
    return report(3e9, output[0]);
}
