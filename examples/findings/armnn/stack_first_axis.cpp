// Stack on axis 0 copies four bytes an element, whatever the type. It reads and writes out of
// bounds, and puts the later inputs in the wrong place.
#include "one_layer.hpp"

int main()
{
    alignas(8) uint8_t first[8] = {1}, second[8] = {2}, stacked[8] = {}; // With room to overrun.
    TensorInfo one({1}, DataType::QAsymmU8, 1), two({2, 1}, DataType::QAsymmU8, 1);
    INetworkPtr net = INetwork::Create();
    run(*net, net->AddStackLayer({0, 2, {1}}), {{one, first}, {one, second}}, {two, stacked});
    return report(2, stacked[1]);
}
