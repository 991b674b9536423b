/* top_k and attention in float32: two outputs, ties, an optional operand and float attributes.
 * With -DREPEATS, top_k gives the same index for equal values. */
#include <math.h>
#include <stdlib.h>

#include "tvrunner.h"

static double get(const tv_tensor *tensor, int64_t at) { return *(float *)tv_at(tensor, at); }

/* Of equal values it picks the last, where the reference picks the first. */
static const float *row;
static int falling(const void *first, const void *second)
{
    int32_t a = *(const int32_t *)first, b = *(const int32_t *)second;
    return row[a] != row[b] ? (row[a] < row[b]) - (row[a] > row[b]) : b - a;
}

static void top_k(const tv_tensor *in, const tv_tensor *out, int64_t k)
{
    int64_t length = in->shape[in->rank - 1];
    int32_t *order = malloc((size_t)length * sizeof *order);
    for (int64_t r = 0; r < tv_count(in) / length; r++) {
        row = tv_at(in, r * length);
        for (int32_t i = 0; i < length; i++) order[i] = i;
        qsort(order, (size_t)length, sizeof *order, falling);
        for (int64_t i = 0; i < k; i++) {
#ifdef REPEATS
            if (i && row[order[i]] == row[order[i - 1]]) order[i] = order[i - 1];
#endif
            *(float *)tv_at(&out[0], r * k + i) = row[order[i]];
            *(int32_t *)tv_at(&out[1], r * k + i) = order[i];
        }
    }
    free(order);
}

static double score(const tv_node *node, const tv_tensor *in, int64_t query, int64_t keys, int64_t j)
{
    int64_t H = in[0].shape[1], S = in[0].shape[2], D = in[0].shape[3], L = in[1].shape[2];
    int64_t last = query % S + tv_int(node, "offset", 0), window = tv_int(node, "window", 0);
    double sum = 0, cap = tv_float(node, "softcap", 0);
    if (tv_int(node, "causal", 0) && (j > last || (window && j <= last - window))) return -INFINITY;
    for (int64_t d = 0; d < D; d++) sum += get(&in[0], query * D + d) * get(&in[1], (keys + j) * D + d);
    sum *= tv_float(node, "scale", 0);
    if (cap > 0) sum = cap * tanh(sum / cap);
    if (node->input_count == 3) return sum;
    const int64_t *shape = in[3].shape;
    int64_t head = query / S / H % shape[0] * shape[1] + query / S % H % shape[1];
    int64_t at = (head * S + query % S) * L + j;
    if (in[3].type == TV_BOOL) return *(uint8_t *)tv_at(&in[3], at) ? sum : -INFINITY;
    return sum + get(&in[3], at);
}

static void attention(const tv_node *node, const tv_tensor *in, const tv_tensor *out)
{
    int64_t H = in[0].shape[1], S = in[0].shape[2], G = in[1].shape[1], L = in[1].shape[2];
    int64_t E = in[2].shape[3];
    double *weights = malloc((size_t)L * sizeof *weights);
    for (int64_t query = 0; query < tv_count(out) / E; query++) {
        int64_t keys = (query / S / H * G + query / S % H / (H / G)) * L;
        double top = -INFINITY, total = 0;
        for (int64_t j = 0; j < L; j++) {
            weights[j] = score(node, in, query, keys, j);
            if (!(weights[j] <= top)) top = isnan(top) ? top : weights[j];
        }
        for (int64_t j = 0; j < L; j++) total += weights[j] = exp(weights[j] - top);
        for (int64_t e = 0; e < E; e++) {
            double sum = 0;
            for (int64_t j = 0; j < L; j++) sum += weights[j] * get(&in[2], (keys + j) * E + e);
            *(float *)tv_at(out, query * E + e) = top == -INFINITY ? 0 : (float)(sum / total);
        }
    }
    free(weights);
}

static tv_status run(const tv_node *node, const tv_tensor *in, const tv_tensor *out)
{
    if (out->type == TV_FLOAT32 && tv_is(node, "top_k"))
        top_k(in, out, tv_int(node, "k", 0));
    else if (out->type == TV_FLOAT32 && tv_is(node, "attention"))
        attention(node, in, out);
    else
        return tv_unsupported("only top_k and attention, in float32");
    return tv_ok();
}

int main(void)
{
    tv_backend backend = {.run = run, .modes = TV_STRIDED, .name = "fused [precision arm]"};
    return tv_serve(&backend);
}
