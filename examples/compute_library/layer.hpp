// The library's tensors and functions for one node.
#pragma once

#include <cstring>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include <arm_compute/runtime/IFunction.h>
#include <arm_compute/runtime/Tensor.h>

#include "tvrunner.h"

using namespace arm_compute;

// The library has no kernel or no form for the node.
struct Unsupported {
    std::string reason;
};

// The library's validate() finds the node invalid.
struct Refused {
    std::string reason;
};

// The library counts axes from the last, and drops leading ones of size 1 unless told not to.
// A shape that is not set stays empty.
inline TensorShape shape(const tv_tensor &tensor, bool drop_ones = true)
{
    if (tensor.rank > int(TensorShape::num_max_dimensions))
        throw Unsupported{"a tensor has at most 6 axes"};
    TensorShape made = tensor.rank == 0 ? TensorShape(1U) : TensorShape();
    for (int axis = 0; axis < tensor.rank; axis++)
        made.set(axis, tensor.shape[tensor.rank - 1 - axis], drop_ones);
    return made;
}

// How many unused elements follow each row, as they do in the mode strided.
inline unsigned gap(const tv_tensor &tensor)
{
    return tensor.rank < 2 ? 0 : tensor.strides[tensor.rank - 2] - tensor.shape[tensor.rank - 1];
}

class Layer {
public:
    explicit Layer(const tv_node *node) : node(node) {}

    ITensor *input(int index, DataType type, const QuantizationInfo &quantization = {})
    {
        return keep(TensorInfo(shape(node->inputs[index]), 1, type, quantization), index);
    }

    ITensor *output(DataType type, const QuantizationInfo &quantization = {})
    {
        result = keep(TensorInfo(shape(node->outputs[0]), 1, type, quantization), OUTPUT);
        return result;
    }

    ITensor *scratch(const TensorInfo &info) { return keep(info, SCRATCH); }

    const TensorShape &output_shape() const { return result->info()->tensor_shape(); }

    // Asks Function::validate() and then configures, which is when the library asks for padding.
    template <class Function, class... Arguments> void add(Arguments... arguments)
    {
        Status status = Function::validate(described(arguments)...);
        std::string reason = status.error_description();
        if (size_t end = reason.find(": "); end != std::string::npos)
            reason.erase(0, end + 2); // The name of a source file comes first.
        auto says = [&](const char *words) { return reason.find(words) != std::string::npos; };
        if (says("data type") && says("not support"))
            throw Unsupported{reason};
        if (!status)
            throw Refused{reason};
        auto function = std::make_unique<Function>();
        function->configure(arguments...);
        functions.push_back(std::move(function));
    }

    // Where the library has asked for no padding, it works in the checker's buffers, between their
    // guards. Any other tensor is a copy, and `poison` fills its padding.
    void run(const tv_tensor *in, const tv_tensor *out, int poison)
    {
        auto operand = [&](const Slot &slot) {
            return slot.place == OUTPUT ? out : &in[slot.place];
        };
        for (Slot &slot : slots) {
            if (!slot.tensor.buffer())
                lay_out(slot, slot.place == SCRATCH ? 0 : gap(*operand(slot)));
            if (slot.is_lent) {
                slot.tensor.allocator()->import_memory(operand(slot)->data).throw_if_error();
                continue;
            }
            memset(slot.tensor.buffer(), poison, slot.tensor.info()->total_size());
            if (slot.place != SCRATCH)
                copy(slot.tensor, *operand(slot), /*inwards=*/true);
        }
        for (auto &function : functions)
            function->run();
        for (Slot &slot : slots) // Inputs too, so that any damage shows.
            if (!slot.is_lent && slot.place != SCRATCH)
                copy(slot.tensor, *operand(slot), /*inwards=*/false);
    }

private:
    enum { OUTPUT = -1, SCRATCH = -2 };

    struct Slot {
        Tensor tensor;
        int place; // An input's index, OUTPUT or SCRATCH.
        bool is_lent;
    };

    ITensor *keep(const TensorInfo &info, int place)
    {
        Slot &slot = slots.emplace_back();
        slot.place = place;
        slot.tensor.allocator()->init(info);
        return &slot.tensor;
    }

    // Rows get the checker's gap as more padding, just as a later function might ask for it.
    // The checker keeps to one layout for as long as it keeps a node.
    static void lay_out(Slot &slot, unsigned gap)
    {
        PaddingSize asked = slot.tensor.info()->padding();
        slot.is_lent = slot.place != SCRATCH && asked.empty();
        if (gap)
            slot.tensor.info()->extend_padding(PaddingSize(0, asked.right + gap, 0, 0));
        if (!slot.is_lent)
            slot.tensor.allocator()->allocate();
    }

    static void copy(Tensor &tensor, const tv_tensor &theirs, bool inwards)
    {
        const TensorShape &sizes = tensor.info()->tensor_shape();
        for (size_t first = 0; first < sizes.total_size(); first += sizes[0]) {
            Coordinates start;
            for (size_t axis = 0, rest = first; axis < sizes.num_dimensions();
                 rest /= sizes[axis++])
                start.set(axis, rest % sizes[axis]);
            void *ours = tensor.ptr_to_element(start), *row = tv_at(&theirs, first);
            memcpy(inwards ? ours : row, inwards ? row : ours, sizes[0] * theirs.element_size);
        }
    }

    // validate() takes what configure() does, with a description in place of each tensor.
    template <class Other> static Other described(Other other) { return other; }
    static ITensorInfo *described(ITensor *tensor) { return tensor ? tensor->info() : nullptr; }
    template <class T> static auto described(const std::vector<T *> &list)
    {
        std::vector<std::conditional_t<std::is_const_v<T>, const ITensorInfo, ITensorInfo> *> made;
        for (T *each : list)
            made.push_back(each->info());
        return made;
    }

    const tv_node *node;
    std::deque<Slot> slots;
    ITensor *result = nullptr;
    std::vector<std::unique_ptr<IFunction>> functions;
};
