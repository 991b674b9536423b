// Pad accepts a tensor of five axes, and fills the whole output with the padding value.
#include "one_layer.hpp"

int main()
{
    alignas(8) float input[] = {7}, padded[2] = {};
    TensorInfo from({1, 1, 1, 1, 1}, DataType::Float32), to({1, 1, 1, 1, 2}, DataType::Float32);
    PadDescriptor one_after({{0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 1}});
    INetworkPtr net = INetwork::Create();
    run(*net, net->AddPadLayer(one_after), {{from, input}}, {to, padded});
    return report(7, padded[0]);
}
