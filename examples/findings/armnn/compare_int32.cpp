// Comparisons turn int32 into float32 first, so 16777217 equals 16777216.
#include "one_layer.hpp"

int main()
{
    alignas(8) int32_t first[] = {16777217}, second[] = {16777216};
    alignas(8) uint8_t is_equal[1] = {};
    TensorInfo number({1}, DataType::Signed32), truth({1}, DataType::Boolean);
    INetworkPtr net = INetwork::Create();
    auto *layer = net->AddComparisonLayer(ComparisonOperation::Equal);
    run(*net, layer, {{number, first}, {number, second}}, {truth, is_equal});
    return report(0, is_equal[0]);
}
