/* Where a tensor keeps the element that is broadcast to the output's element i. */
int place(int i, int rank, constant int *output_shape, constant int *shape)
{
    int at = 0;
    for (int axis = rank - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
        at += i % shape[axis] * stride;
        i /= output_shape[axis];
    }
    return at;
}

kernel void add(global const float *a, global const float *b, global float *sum, int count,
                int rank, constant int *shape, constant int *a_shape, constant int *b_shape)
{
    int i = get_global_id(0);
    if (i < count)
        sum[i] = a[place(i, rank, shape, a_shape)] + b[place(i, rank, shape, b_shape)];
}
