// Runs each node on the Compute Library's NEON functions.
#include <cstdio>

#include <arm_compute/runtime/Scheduler.h>

#include "functions.hpp"

struct State {
    std::unique_ptr<Layer> layer;
    unsigned runs = 0;
};

static std::unique_ptr<Layer> configured(const tv_node *node)
{
    auto layer = std::make_unique<Layer>(node);
    add_functions(*layer, node);
    return layer;
}

// No exception may pass through the runner, which is C. Outside infer, a refusal counts as a crash.
template <class Work> static tv_status attempt(Work work)
{
    try {
        work();
        return tv_ok();
    } catch (const Unsupported &declined) {
        return tv_unsupported("%s", declined.reason.c_str());
    } catch (const Refused &refusal) {
        return tv_refuse("%s", refusal.reason.c_str());
    } catch (const std::exception &error) {
        return tv_error("%s", error.what());
    }
}

// validate() judges the node, and configure() sets the shape of an output that has none.
static tv_status infer(tv_node *node)
{
    return attempt([&] {
        TensorShape sizes = configured(node)->output_shape();
        // The library drops leading axes of size 1, so it cannot tell the rank.
        tv_tensor &output = node->outputs[0];
        output.rank = node->inputs[0].rank + tv_is(node, "stack");
        for (int axis = 0; axis < output.rank; axis++)
            output.shape[axis] = sizes[output.rank - 1 - axis];
    });
}

static tv_status prepare(tv_node *node)
{
    return attempt([&] { node->state = new State{configured(node)}; });
}

static tv_status run(const tv_node *node, const tv_tensor *in, const tv_tensor *out)
{
    // Bytes that make a NaN, a huge number, a hugely negative float and the least integer.
    static const int poisons[] = {0xFF, 0x7F, 0xFE, 0x80};
    State &state = *static_cast<State *>(node->state);
    return attempt([&] {
        // A constant B is kept from the first run, and each data set brings another.
        if (tv_is(node, "gemmlowp") && is_b_constant)
            state.layer = configured(node);
        state.layer->run(in, out, poisons[state.runs++ % std::size(poisons)]);
    });
}

static void release(tv_node *node)
{
    delete static_cast<State *>(node->state);
}

int main(int count, char **words)
{
    is_b_constant = count == 1;
    if (count > 2 || (count == 2 && !tv_equal(words[1], "--variable-b"))) {
        fputs("usage: runner [--variable-b]\n", stderr);
        return 2;
    }
    Scheduler::get().set_num_threads(2); // So that every machine splits the work alike.

    tv_backend backend{};
    backend.name = is_b_constant ? "Compute Library 20.08, NEON"
                                 : "Compute Library 20.08, NEON, variable B";
    backend.modes = TV_STRIDED; // Its manual says that it is not thread-safe.
    backend.infer = infer;
    backend.prepare = prepare;
    backend.run = run;
    backend.release = release;
    return tv_serve(&backend);
}
