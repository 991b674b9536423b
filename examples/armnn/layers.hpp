// Which Arm NN layer stands for which operator.
#pragma once

#include <armnn/Descriptors.hpp>
#include <armnn/INetwork.hpp>
#include <armnnUtils/FloatingPointConverter.hpp>
#include <armnnUtils/Transpose.hpp>

#include "tensors.hpp"

using namespace armnn;

// Arm NN wants a convolution's weights when the network is built, and copies them.
inline bool has_weights(const tv_node *node)
{
    return tv_is(node, "conv2d") || tv_is(node, "depthwise_conv2d") ||
           tv_is(node, "transpose_conv2d");
}

inline void require_rank(const tv_tensor &tensor, int most)
{
    if (tensor.rank > most)
        throw Unsupported{"the layer takes at most " + std::to_string(most) + " axes"};
}

template <class Descriptor> Descriptor window(const tv_node *node, std::vector<unsigned> pad)
{
    Descriptor made;
    made.m_DataLayout = DataLayout::NHWC;
    made.m_StrideY = tv_int(node, "stride", 0), made.m_StrideX = tv_int(node, "stride", 1);
    made.m_PadTop = pad[0], made.m_PadBottom = pad[1];
    made.m_PadLeft = pad[2], made.m_PadRight = pad[3];
    return made;
}

inline Pooling2dDescriptor pooling(const tv_node *node, PoolingAlgorithm algorithm)
{
    auto made = window<Pooling2dDescriptor>(node, list(node, "pad"));
    made.m_PoolType = algorithm;
    made.m_PoolHeight = tv_int(node, "kernel", 0), made.m_PoolWidth = tv_int(node, "kernel", 1);
    made.m_PaddingMethod = PaddingMethod::Exclude;
    return made;
}

template <class Descriptor> Descriptor convolution(const tv_node *node)
{
    auto made = window<Descriptor>(node, list(node, "pad"));
    made.m_DilationY = tv_int(node, "dilation", 0), made.m_DilationX = tv_int(node, "dilation", 1);
    made.m_BiasEnabled = true;
    return made;
}

inline IConnectableLayer *add_convolution(INetwork &net, const tv_node *node, const tv_tensor *in)
{
    TensorInfo filter = info(node, in[1]), bias = info(node, in[2]);
    std::vector<char> weights = bytes(in[1]), biases = bytes(in[2]);

    // Arm NN wants a bias for each channel, and as float32 beside bfloat16, which is its top half.
    unsigned channels = node->outputs[0].shape[3];
    bias.SetShape({channels});
    if (in[2].type == TV_BFLOAT16)
        bias.SetDataType(DataType::Float32);
    std::vector<char> spread(bias.GetNumBytes());
    size_t from = in[2].element_size, to = spread.size() / channels;
    for (unsigned i = 0; i < channels; i++)
        memcpy(&spread[(i + 1) * to - from], &biases[i * from % biases.size()], from);
    Optional<ConstTensor> added(ConstTensor(bias, spread));

    if (tv_is(node, "conv2d"))
        return net.AddConvolution2dLayer(convolution<Convolution2dDescriptor>(node),
                                         ConstTensor(filter, weights), added);
    if (tv_is(node, "depthwise_conv2d")) {
        PermutationVector order{3, 2, 0, 1}; // From [H, W, C, M] to [M, C, H, W].
        std::vector<char> moved(weights.size());
        armnnUtils::Transpose(filter.GetShape(), order, &weights[0], &moved[0], in[1].element_size);
        filter = armnnUtils::TransposeTensorShape(filter, order);
        return net.AddDepthwiseConvolution2dLayer(
            convolution<DepthwiseConvolution2dDescriptor>(node), ConstTensor(filter, moved), added);
    }
    // This layer's padding crops. Its output grows only at the far sides, by a shape that is given.
    const int64_t *grow = tv_find(node, "out_pad")->ints;
    if (grow[0] > 0 || grow[2] > 0)
        throw Unsupported{"the layer cannot extend its output at the top or the left"};
    std::vector<unsigned> crop;
    for (size_t side = 0; side < 4; side++)
        crop.push_back(grow[side] < 0 ? -grow[side] : 0);
    auto made = window<TransposeConvolution2dDescriptor>(node, crop);
    made.m_OutputShapeEnabled = grow[1] > 0 || grow[3] > 0;
    made.m_OutputShape.assign(node->outputs[0].shape, node->outputs[0].shape + 4);
    made.m_BiasEnabled = true;
    return net.AddTransposeConvolution2dLayer(made, ConstTensor(filter, weights), added);
}

inline PadDescriptor padding(const tv_tensor *in)
{
    PadDescriptor made;
    std::vector<unsigned> sides = list(in[1]);
    for (size_t i = 0; i < sides.size(); i += 2)
        made.m_PadList.emplace_back(sides[i], sides[i + 1]);
    using Converter = armnnUtils::FloatingPointConverter;
    switch (in[2].type) {
    case TV_FLOAT32: made.m_PadValue = *static_cast<float *>(in[2].data); break;
    case TV_FLOAT16: Converter::ConvertFloat16To32(in[2].data, 1, &made.m_PadValue); break;
    case TV_BFLOAT16: Converter::ConvertBFloat16ToFloat32(in[2].data, 1, &made.m_PadValue); break;
    default: made.m_PadValue = tv_int_at(&in[2], 0);
    }
    return made;
}

inline IConnectableLayer *add_layer(INetwork &net, const tv_node *node, const tv_tensor *in)
{
    std::string op = node->op;
    if (op.rfind("quantized_", 0) == 0) // The tensors carry the scales and the zero points.
        op.erase(0, strlen("quantized_"));
    auto compare = [&](ComparisonOperation how) { return net.AddComparisonLayer(how); };
    auto unary = [&](UnaryOperation how) { return net.AddElementwiseUnaryLayer(how); };
    auto activate = [&](ActivationFunction how, float a, float b) {
        return net.AddActivationLayer(ActivationDescriptor(how, a, b));
    };

    if (op == "mul" && node->input_count > 2 && tv_int_at(&in[2], 0) != 0)
        throw Unsupported{"no multiplication with a shift"};
    if (op == "add")
        return net.AddAdditionLayer();
    if (op == "sub")
        return net.AddSubtractionLayer();
    if (op == "mul")
        return net.AddMultiplicationLayer();
    if (op == "div" || op == "intdiv")
        return net.AddDivisionLayer();
    if (op == "maximum")
        return net.AddMaximumLayer();
    if (op == "minimum")
        return net.AddMinimumLayer();
    if (op == "equal")
        return compare(ComparisonOperation::Equal);
    if (op == "greater")
        return compare(ComparisonOperation::Greater);
    if (op == "greater_equal")
        return compare(ComparisonOperation::GreaterOrEqual);

    if (op == "abs")
        return unary(UnaryOperation::Abs);
    if (op == "exp")
        return unary(UnaryOperation::Exp);
    if (op == "negate")
        return unary(UnaryOperation::Neg);
    if (op == "rsqrt")
        return unary(UnaryOperation::Rsqrt);
    if (op == "floor")
        return net.AddFloorLayer();
    if (op == "sigmoid")
        return activate(ActivationFunction::Sigmoid, 0, 0);
    if (op == "tanh")
        return activate(ActivationFunction::TanH, 1, 1);
    if (op == "clamp")
        return activate(ActivationFunction::BoundedReLu, tv_float(node, "max_val", 0),
                        tv_float(node, "min_val", 0));

    if (op == "avg_pool2d")
        return net.AddPooling2dLayer(pooling(node, PoolingAlgorithm::Average));
    if (op == "max_pool2d")
        return net.AddPooling2dLayer(pooling(node, PoolingAlgorithm::Max));
    if (has_weights(node))
        return add_convolution(net, node, in);
    if (op == "argmax") {
        ArgMinMaxDescriptor made;
        made.m_Function = ArgMinMaxFunction::Max, made.m_Axis = tv_int(node, "axis", 0);
        return net.AddArgMinMaxLayer(made);
    }

    if (op == "pad")
        return net.AddPadLayer(padding(in));
    if (op == "reshape")
        return net.AddReshapeLayer(shape(node->outputs[0]));
    if (op == "slice") {
        require_rank(in[0], 4);
        return net.AddSliceLayer({list(in[1]), list(in[2])});
    }
    if (op == "transpose") {
        require_rank(in[0], MaxNumOfTensorDimensions);
        std::vector<unsigned> order = list(node, "perms");
        return net.AddTransposeLayer(PermutationVector(order.data(), order.size()));
    }
    if (op == "stack") {
        require_rank(in[0], 4);
        if (in[0].rank == 0)
            throw Unsupported{"no stack of scalars"};
        return net.AddStackLayer(
            StackDescriptor(tv_int(node, "axis", 0), node->input_count, shape(in[0])));
    }
    if (op == "concat") {
        if (node->input_count == 1)
            throw Unsupported{"the layer takes at least two inputs"};
        std::vector<TensorShape> shapes;
        for (size_t i = 0; i < node->input_count; i++)
            shapes.push_back(shape(in[i]));
        return net.AddConcatLayer(CreateDescriptorForConcatenation(shapes.begin(), shapes.end(),
                                                                   tv_int(node, "axis", 0)));
    }
    throw Unsupported{"this example has no layer for " + op};
}
