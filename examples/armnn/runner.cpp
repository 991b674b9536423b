// Runs each node as a network of one layer on Arm NN's reference backend.
#include <armnn/IRuntime.hpp>
#include <armnn/Version.hpp>

#include "layers.hpp"

static IRuntime *runtime;

// The layer's inputs are the node's first ones, and their bindings are their indices.
class Model {
public:
    Model(const tv_node *node, const tv_tensor *in)
    {
        INetworkPtr network = INetwork::Create();
        IConnectableLayer *layer = add_layer(*network, node, in);
        input_count = layer->GetNumInputSlots();
        for (int i = 0; i < input_count; i++) {
            IOutputSlot &input = network->AddInputLayer(i)->GetOutputSlot(0);
            input.SetTensorInfo(info(node, in[i]));
            input.Connect(layer->GetInputSlot(i));
        }
        layer->GetOutputSlot(0).SetTensorInfo(info(node, node->outputs[0]));
        layer->GetOutputSlot(0).Connect(network->AddOutputLayer(0)->GetInputSlot(0));

        // With import and export, the layer works in the checker's buffers, between their guards.
        std::string problem;
        if (runtime->LoadNetwork(id, optimized(*network), problem, {true, true}) != Status::Success)
            throw Exception(problem);
    }

    Model(const Model &) = delete;
    ~Model() { runtime->UnloadNetwork(id); }

    void run(const tv_tensor *in, const tv_tensor *out) const
    {
        InputTensors inputs;
        for (int i = 0; i < input_count; i++)
            inputs.emplace_back(i, ConstTensor(runtime->GetInputTensorInfo(id, i), in[i].data));
        OutputTensors outputs{{0, Tensor(runtime->GetOutputTensorInfo(id, 0), out->data)}};
        if (runtime->EnqueueWorkload(id, inputs, outputs) != Status::Success)
            throw Exception("EnqueueWorkload failed");
    }

private:
    static IOptimizedNetworkPtr optimized(const INetwork &network)
    {
        std::vector<std::string> messages;
        try {
            auto made =
                Optimize(network, {Compute::CpuRef}, runtime->GetDeviceSpec(), {}, messages);
            if (!made)
                throw Exception(messages.empty() ? "Optimize failed" : messages.back());
            return made;
        } catch (const Exception &) {
            for (const std::string &message : messages)
                if (message.find("is not supported on requested backend") != std::string::npos)
                    throw Unsupported{message};
            throw;
        }
    }

    NetworkId id;
    int input_count;
};

// No exception may pass through the runner, which is C.
template <class Work> static tv_status attempt(Work work)
{
    try {
        work();
        return tv_ok();
    } catch (const Unsupported &declined) {
        return tv_unsupported("%s", declined.reason.c_str());
    } catch (const std::exception &error) {
        return tv_error("%s", error.what());
    }
}

static tv_status prepare(tv_node *node)
{
    return attempt([&] { node->state = new Model(node, node->inputs); });
}

static tv_status run(const tv_node *node, const tv_tensor *in, const tv_tensor *out)
{
    if (has_weights(node)) // Each data set brings other weights.
        return attempt([&] { Model(node, in).run(in, out); });
    return attempt([&] { static_cast<Model *>(node->state)->run(in, out); });
}

static void release(tv_node *node)
{
    delete static_cast<Model *>(node->state);
}

int main()
{
    IRuntime::CreationOptions options;
    options.m_DynamicBackendsPath = BACKENDS;
    IRuntimePtr owner = IRuntime::Create(options);
    runtime = owner.get();

    tv_backend backend{};
    backend.name = "Arm NN " ARMNN_VERSION ", CpuRef";
    backend.prepare = prepare;
    backend.run = run;
    backend.release = release;
    return tv_serve(&backend);
}
