// Max pooling starts from the lowest finite number, and returns that for a window of -inf.
#include <cmath>

#include "one_layer.hpp"

int main()
{
    alignas(8) float input[] = {-INFINITY}, output[1] = {};
    TensorInfo info({1, 1, 1, 1}, DataType::Float32);
    Pooling2dDescriptor pool;
    pool.m_PoolType = PoolingAlgorithm::Max;
    pool.m_PoolWidth = pool.m_PoolHeight = pool.m_StrideX = pool.m_StrideY = 1;
    INetworkPtr net = INetwork::Create();
    run(*net, net->AddPooling2dLayer(pool), {{info, input}}, {info, output});
    return report(-INFINITY, output[0]);
}
