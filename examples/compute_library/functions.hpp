// Which NEON functions stand for which operator.
#pragma once

#include <arm_compute/runtime/NEON/functions/NEArithmeticAddition.h>
#include <arm_compute/runtime/NEON/functions/NEArithmeticSubtraction.h>
#include <arm_compute/runtime/NEON/functions/NEElementwiseOperations.h>
#include <arm_compute/runtime/NEON/functions/NEElementwiseUnaryLayer.h>
#include <arm_compute/runtime/NEON/functions/NEFloor.h>
#include <arm_compute/runtime/NEON/functions/NEGEMMLowpMatrixMultiplyCore.h>
#include <arm_compute/runtime/NEON/functions/NEPermute.h>
#include <arm_compute/runtime/NEON/functions/NEPixelWiseMultiplication.h>
#include <arm_compute/runtime/NEON/functions/NEPoolingLayer.h>
#include <arm_compute/runtime/NEON/functions/NEStackLayer.h>
#include <arm_compute/runtime/NEON/functions/NETranspose.h>

#include "layer.hpp"

inline DataType type(const tv_tensor &tensor, bool is_quantized = false)
{
    switch (tensor.type) {
    case TV_BOOL: return DataType::U8;
    case TV_UINT8: return is_quantized ? DataType::QASYMM8 : DataType::U8;
    case TV_INT8: return is_quantized ? DataType::QASYMM8_SIGNED : DataType::S8;
    case TV_INT16: return is_quantized ? DataType::QSYMM16 : DataType::S16;
    case TV_INT32: return DataType::S32;
    case TV_FLOAT16: return DataType::F16;
    case TV_BFLOAT16: return DataType::BFLOAT16;
    case TV_FLOAT32: return DataType::F32;
    default: throw Unsupported{std::string("no type like that of ") + tensor.name};
    }
}

// The scale and the zero point that the node's attributes give a tensor, if they do.
inline QuantizationInfo quantization(const tv_node *node, const tv_tensor &tensor)
{
    std::string scale = std::string(tensor.name) + "_scale",
                zero = std::string(tensor.name) + "_zp";
    if (!tv_find(node, scale.c_str()))
        return {};
    if (tensor.type == TV_INT16 && tv_int(node, zero.c_str(), 0) != 0)
        throw Unsupported{"16-bit quantisation is symmetric"};
    return QuantizationInfo(tv_float(node, scale.c_str(), 0), tv_int(node, zero.c_str(), 0));
}

inline ITensor *input(Layer &layer, const tv_node *node, int index)
{
    QuantizationInfo scaled = quantization(node, node->inputs[index]);
    return layer.input(index, type(node->inputs[index], !scaled.empty()), scaled);
}

inline ITensor *output(Layer &layer, const tv_node *node)
{
    QuantizationInfo scaled = quantization(node, node->outputs[0]);
    return layer.output(type(node->outputs[0], !scaled.empty()), scaled);
}

inline void add_transpose(Layer &layer, const tv_node *node)
{
    const tv_attr *perms = tv_find(node, "perms");
    int rank = node->inputs[0].rank;
    if (rank > 4 || perms->length > 4)
        throw Unsupported{"NEPermute takes at most 4 axes"};
    ITensor *from = input(layer, node, 0), *to = output(layer, node);
    if (rank == 2 && perms->length == 2 && perms->ints[0] == 1 && perms->ints[1] == 0)
        return layer.add<NETranspose>(from, to);
    // NEPermute lists orders of 3 and 4 axes only, so leading axes that stay put are added.
    int length = perms->length;
    PermutationVector order;
    for (int axis = 0; axis < std::max(length, 3); axis++)
        order.set(axis, axis < length ? length - 1 - perms->ints[length - 1 - axis] : axis);
    layer.add<NEPermute>(from, to, order);
}

inline void add_stack(Layer &layer, const tv_node *node)
{
    int rank = node->input_count ? node->inputs[0].rank : 0;
    if (rank > 4)
        throw Unsupported{"NEStackLayer takes at most 4 axes"};
    std::vector<ITensor *> inputs;
    for (size_t i = 0; i < node->input_count; i++) {
        inputs.push_back(input(layer, node, i));
        // The axis is counted against the rank, so each input keeps all of its own.
        inputs[i]->info()->set_tensor_shape(shape(node->inputs[i], /*drop_ones=*/false));
    }
    layer.add<NEStackLayer>(inputs, int(rank - tv_int(node, "axis", 0)), output(layer, node));
}

inline void add_pooling(Layer &layer, const tv_node *node, PoolingType kind)
{
    auto attr = [&](const char *name, size_t index) { return unsigned(tv_int(node, name, index)); };
    bool is_int8 = node->inputs[0].type == TV_INT8;
    auto offset = [&](int index) {
        bool is_given = is_int8 && kind == PoolingType::AVG;
        return QuantizationInfo(1, is_given ? tv_int_at(&node->inputs[index], 0) : 0);
    };
    ITensor *from = layer.input(0, type(node->inputs[0], is_int8), offset(1));
    ITensor *to = layer.output(type(node->outputs[0], is_int8), offset(2));
    from->info()->set_data_layout(DataLayout::NHWC);
    to->info()->set_data_layout(DataLayout::NHWC);
    PadStrideInfo steps(attr("stride", 1), attr("stride", 0), attr("pad", 2), attr("pad", 3),
                        attr("pad", 0), attr("pad", 1), DimensionRoundingType::FLOOR);
    Size2D kernel(attr("kernel", 1), attr("kernel", 0));
    PoolingLayerInfo info(kind, kernel, DataLayout::NHWC, steps, /*exclude_padding=*/true);
    layer.add<NEPoolingLayer>(from, to, info);
}

// The library rounds after the multiplier, with its 31 bits of fraction, and after the shift.
inline GEMMLowpOutputStageInfo output_stage(const tv_node *node)
{
    const tv_tensor *multipliers = &node->inputs[5], *shifts = &node->inputs[6];
    GEMMLowpOutputStageInfo stage;
    for (int64_t i = 0; i < tv_count(shifts); i++) {
        if (tv_int_at(shifts, i) > 31 && !tv_equal(tv_text(node, "rounding_mode"), "DOUBLE_ROUND"))
            throw Unsupported{"the output stage rounds twice"};
        stage.gemmlowp_multipliers.push_back(tv_int_at(multipliers, i));
        stage.gemmlowp_shifts.push_back(tv_int_at(shifts, i) - 31);
    }
    stage.type = GEMMLowpOutputStageType::QUANTIZE_DOWN_FIXEDPOINT;
    stage.gemmlowp_multiplier = stage.gemmlowp_multipliers.at(0);
    stage.gemmlowp_shift = stage.gemmlowp_shifts.at(0);
    stage.is_quantized_per_channel = tv_count(shifts) > 1;
    stage.gemmlowp_offset = tv_int_at(&node->inputs[7], 0);
    stage.gemmlowp_min_bound = tv_int(node, "min_val", 0);
    stage.gemmlowp_max_bound = tv_int(node, "max_val", 0);
    stage.output_data_type = type(node->outputs[0], true);
    return stage;
}

// The library has its assembly kernels only for a B that stays the same from run to run.
inline bool is_b_constant = true;

inline void add_gemmlowp(Layer &layer, const tv_node *node)
{
    const tv_tensor *in = node->inputs;
    bool is_requantized = node->outputs[0].type != TV_INT32;
    auto stage = is_requantized ? output_stage(node) : GEMMLowpOutputStageInfo();
    // The library adds its offsets, where a zero point is subtracted.
    QuantizationInfo of_a(1, -tv_int_at(&in[3], 0)), of_b(1, -tv_int_at(&in[4], 0));
    DataType b_type = type(in[1], true);
    if (stage.is_quantized_per_channel) {
        if (in[1].type != TV_INT8 || tv_int_at(&in[4], 0) != 0)
            throw Unsupported{"a scale for each column needs a symmetric int8 B"};
        b_type = DataType::QSYMM8_PER_CHANNEL;
        of_b = QuantizationInfo(std::vector<float>(stage.gemmlowp_shifts.size(), 1));
    }
    ITensor *a = layer.input(0, type(in[0], true), of_a), *b = layer.input(1, b_type, of_b);
    ITensor *bias = layer.input(2, DataType::S32);
    ITensor *to = layer.output(type(node->outputs[0], true), {1, stage.gemmlowp_offset});
    GEMMInfo info(false, false, is_b_constant, 0, false, false, stage);
    if (is_requantized)
        return layer.add<NEGEMMLowpMatrixMultiplyCore>(a, b, bias, to, info);
    // Only an output stage takes a bias.
    ITensor *product = layer.scratch(TensorInfo(to->info()->tensor_shape(), 1, DataType::S32));
    layer.add<NEGEMMLowpMatrixMultiplyCore>(a, b, static_cast<ITensor *>(nullptr), product, info);
    layer.add<NEArithmeticAddition>(product, bias, to, ConvertPolicy::WRAP);
}

template <class Function, class... Options>
void add_unary(Layer &layer, const tv_node *node, Options... options)
{
    layer.add<Function>(input(layer, node, 0), output(layer, node), options...);
}

template <class Function, class... Options>
void add_binary(Layer &layer, const tv_node *node, Options... options)
{
    layer.add<Function>(input(layer, node, 0), input(layer, node, 1), output(layer, node),
                        options...);
}

inline void add_functions(Layer &layer, const tv_node *node)
{
    std::string op = node->op;
    if (op.rfind("quantized_", 0) == 0) // The tensors carry the scales and the zero points.
        op.erase(0, strlen("quantized_"));
    auto compare = [&](ComparisonOperation how) {
        add_binary<NEElementwiseComparison>(layer, node, how);
    };
    const ConvertPolicy saturate = ConvertPolicy::SATURATE;

    if (tv_is(node, "mul") && node->outputs[0].type == TV_INT32)
        throw Unsupported{"no product of plain integers as int32"};
    if (op == "add")
        return add_binary<NEArithmeticAddition>(layer, node, saturate);
    if (op == "sub")
        return add_binary<NEArithmeticSubtraction>(layer, node, saturate);
    if (op == "mul")
        return add_binary<NEPixelWiseMultiplication>(layer, node, 1.f, saturate,
                                                     RoundingPolicy::TO_ZERO);
    if (op == "maximum")
        return add_binary<NEElementwiseMax>(layer, node);
    if (op == "minimum")
        return add_binary<NEElementwiseMin>(layer, node);
    if (op == "equal")
        return compare(ComparisonOperation::Equal);
    if (op == "greater")
        return compare(ComparisonOperation::Greater);
    if (op == "greater_equal")
        return compare(ComparisonOperation::GreaterEqual);
    if (op == "abs")
        return add_unary<NEAbsLayer>(layer, node);
    if (op == "negate")
        return add_unary<NENegLayer>(layer, node);
    if (op == "floor")
        return add_unary<NEFloor>(layer, node);
    if (op == "avg_pool2d")
        return add_pooling(layer, node, PoolingType::AVG);
    if (op == "max_pool2d")
        return add_pooling(layer, node, PoolingType::MAX);
    if (op == "transpose")
        return add_transpose(layer, node);
    if (op == "stack")
        return add_stack(layer, node);
    if (op == "gemmlowp")
        return add_gemmlowp(layer, node);
    throw Unsupported{"this example has no function for " + op};
}
