// A transposed convolution divides its output channels by the batch size. Optimize then refuses
// the right output shape or, where the division leaves a remainder, fails an assertion.
#include "one_layer.hpp"

int main()
{
    float weights[] = {1, 1};
    ConstTensor two_filters(TensorInfo({2, 1, 1, 1}, DataType::Float32), weights);
    TransposeConvolution2dDescriptor conv;
    conv.m_StrideX = conv.m_StrideY = 1;
    INetworkPtr net = INetwork::Create();
    auto *layer = net->AddTransposeConvolution2dLayer(conv, two_filters, EmptyOptional());
    TensorShape two_images{2, 1, 1, 1};
    return report(2, layer->InferOutputShapes({two_images, two_filters.GetShape()})[0][1]); // NCHW
}
