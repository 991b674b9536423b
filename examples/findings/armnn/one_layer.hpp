// What the programs here share: a network of one layer, on the reference backend.
// examples/armnn/README.md says how to build them.
#pragma once

#include <iomanip>
#include <iostream>

#include <armnn/ArmNN.hpp>

using namespace armnn;

// Arm NN works in the buffers that it is given.
inline void run(INetwork &network, IConnectableLayer *layer, std::vector<ConstTensor> inputs,
                Tensor output)
{
    InputTensors bound;
    for (int i = 0; i < int(inputs.size()); i++) {
        IOutputSlot &slot = network.AddInputLayer(i)->GetOutputSlot(0);
        slot.SetTensorInfo(inputs[i].GetInfo());
        slot.Connect(layer->GetInputSlot(i));
        bound.emplace_back(i, inputs[i]);
    }
    layer->GetOutputSlot(0).SetTensorInfo(output.GetInfo());
    layer->GetOutputSlot(0).Connect(network.AddOutputLayer(0)->GetInputSlot(0));

    IRuntime::CreationOptions options;
    options.m_DynamicBackendsPath = BACKENDS;
    IRuntimePtr runtime = IRuntime::Create(options);
    NetworkId id;
    std::string problem;
    auto optimized = Optimize(network, {Compute::CpuRef}, runtime->GetDeviceSpec());
    if (runtime->LoadNetwork(id, std::move(optimized), problem, {true, true}) != Status::Success ||
        runtime->EnqueueWorkload(id, bound, {{0, output}}) != Status::Success)
        throw Exception("the network did not run: " + problem);
}

// The exit status: 1 while the fault is there.
inline int report(double right, double actual)
{
    std::cout << std::setprecision(10) << "right " << right << ", actual " << actual << "\n";
    return right != actual;
}
