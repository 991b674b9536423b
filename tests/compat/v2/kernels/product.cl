kernel void product(global const float *a, global const float *b, global float *out, int depth)
{
    int row = get_global_id(0), column = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[column * depth + k];
    out[row * get_global_size(1) + column] = sum;
}

kernel void unused(void) {}
