// Abs and Neg turn int32 into float32 and back, which loses the low bits.
#include "one_layer.hpp"

int main()
{
    alignas(8) int32_t input[] = {16777217}, output[1] = {};
    TensorInfo info({1}, DataType::Signed32);
    INetworkPtr net = INetwork::Create();
    run(*net, net->AddElementwiseUnaryLayer(UnaryOperation::Abs), {{info, input}}, {info, output});
    return report(16777217, output[0]);
}
