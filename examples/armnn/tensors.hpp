// The runner's tensors and attributes, in Arm NN's terms.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include <armnn/Tensor.hpp>

#include "tvrunner.h"

struct Unsupported {
    std::string reason;
};

// Arm NN has no plain 8-bit or 16-bit integers. Those of scale 1 stand in for them.
inline armnn::DataType type(const tv_tensor &tensor)
{
    switch (tensor.type) {
    case TV_BOOL: return armnn::DataType::Boolean;
    case TV_INT8: return armnn::DataType::QAsymmS8;
    case TV_UINT8: return armnn::DataType::QAsymmU8;
    case TV_INT16: return armnn::DataType::QSymmS16;
    case TV_INT32: return armnn::DataType::Signed32;
    case TV_FLOAT16: return armnn::DataType::Float16;
    case TV_BFLOAT16: return armnn::DataType::BFloat16;
    case TV_FLOAT32: return armnn::DataType::Float32;
    default: throw Unsupported{std::string("no type like that of ") + tensor.name};
    }
}

// A scalar becomes a vector of one element.
inline armnn::TensorShape shape(const tv_tensor &tensor)
{
    if (tensor.rank > int(armnn::MaxNumOfTensorDimensions))
        throw Unsupported{"a tensor has at most 5 axes"};
    std::vector<unsigned> sizes(tensor.shape, tensor.shape + tensor.rank);
    return sizes.empty() ? armnn::TensorShape{1} : armnn::TensorShape(sizes.size(), sizes.data());
}

// The zero point of the tensor NAME is the attribute NAME_zp, or the constant of that name.
inline int32_t zero_point(const tv_node *node, const tv_tensor &tensor)
{
    std::string name = std::string(tensor.name) + "_zp";
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i].name == name && tensor.type == TV_INT8)
            return tv_int_at(&node->inputs[i], 0);
    return tv_find(node, name.c_str()) ? tv_int(node, name.c_str(), 0) : 0;
}

inline armnn::TensorInfo info(const tv_node *node, const tv_tensor &tensor)
{
    std::string name = std::string(tensor.name) + "_scale";
    float scale = tv_find(node, name.c_str()) ? tv_float(node, name.c_str(), 0) : 1;
    int32_t offset = zero_point(node, tensor);
    if (tensor.type == TV_INT16 && offset != 0)
        throw Unsupported{"16-bit quantisation is symmetric"};
    return {shape(tensor), type(tensor), scale, offset};
}

// Zeros, if the tensor has no data yet.
inline std::vector<char> bytes(const tv_tensor &tensor)
{
    std::vector<char> made(tv_count(&tensor) * tensor.element_size);
    if (tensor.data)
        memcpy(made.data(), tensor.data, made.size());
    return made;
}

inline std::vector<unsigned> list(const tv_node *node, const char *name)
{
    const tv_attr *attr = tv_find(node, name);
    return {attr->ints, attr->ints + attr->length};
}

inline std::vector<unsigned> list(const tv_tensor &constant)
{
    auto *values = static_cast<const int64_t *>(constant.data);
    return {values, values + tv_count(&constant)};
}
