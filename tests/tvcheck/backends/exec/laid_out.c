/* A pointwise convolution on NC4HW4 tensors, and a product with packed int4 weights.
 * Its argument plants a fault. */
#include "tvrunner.h"

static const char *fault = "";

static const char *layouts(const tv_node *node)
{
    if (tv_equal(fault, "one line"))
        return "input: N C H W weight: OC IC H W";
    if (tv_equal(fault, "high rank"))
        return "input: N/2 N%2 H/2 H%2 W/2 W%2 C/4 C%4/2 C%2";
    if (tv_is(node, "linear"))
        return "weight: N K/2 high_first(K%2)";
    /* It says this of operators that it does not take, too. */
    return "input: N C/4 H W C%4; pad=0\n"
           "weight: (OC/4 OC%4) (H W IC/4 IC%4); pad=0\n"
           "output: N C/4 H W C%4\n";
}

static void convolve(const tv_tensor *x, const tv_tensor *weight, const tv_tensor *out)
{
    const int64_t pixels = x->shape[2] * x->shape[3], channels = weight->shape[1];
    for (int64_t at = 0; at < tv_count(out); at++) {
        const int64_t pixel = at / 4 % pixels, channel = at / 4 / pixels * 4 + at % 4;
        float sum = 0;
        for (int64_t c = 0; c < channels; c++)
            sum += *(float *)tv_at(x, (c / 4 * pixels + pixel) * 4 + c % 4) *
                   *(float *)tv_at(weight, channel * channels + c);
        *(float *)tv_at(out, at) = sum;
    }
    if (tv_equal(fault, "past the end"))
        ((float *)out->data)[tv_count(out)] = 0;
}

static void multiply(const tv_tensor *x, const tv_tensor *weight, const tv_tensor *out)
{
    for (int64_t n = 0; n < weight->shape[0]; n++) {
        int32_t sum = 0;
        for (int64_t k = 0; k < x->shape[1]; k++) {
            const uint8_t byte = *(uint8_t *)tv_at(weight, n * weight->shape[1] + k / 2);
            const int code = k % 2 == tv_equal(fault, "nibbles") ? byte >> 4 : byte & 15;
            sum += ((code ^ 8) - 8) * *(int32_t *)tv_at(x, k);
        }
        *(int32_t *)tv_at(out, n) = sum;
    }
}

static tv_status run(const tv_node *node, const tv_tensor *in, const tv_tensor *out)
{
    if (tv_is(node, "conv2d") && node->inputs[0].rank == 4 && in[0].rank == 5)
        convolve(&in[0], &in[1], out);
    else if (tv_is(node, "linear") && in[1].type == TV_INT4)
        multiply(&in[0], &in[1], out);
    else if (!*fault)
        return tv_unsupported("only conv2d and linear");
    return tv_ok();
}

int main(int count, char **words)
{
    tv_backend backend = {.run = run, .layouts = layouts};
    backend.modes = TV_CONCURRENT | TV_STRIDED | TV_VIEWS;
    fault = count > 1 ? words[1] : "";
    return tv_serve(&backend);
}
