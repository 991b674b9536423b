/* A slow and plain mx_quantize from float32, which tries every code of the element's type. */
#include <math.h>

#include "tvrunner.h"

typedef struct {
    int bits, fraction_bits, bias, largest; /* The last is a code. */
} format;

static const format formats[] = {
    [TV_FLOAT4_E2M1] = {4, 1, 1, 0x07}, [TV_FLOAT6_E2M3] = {6, 3, 1, 0x1f},
    [TV_FLOAT6_E3M2] = {6, 2, 3, 0x1f}, [TV_FLOAT8_E4M3] = {8, 3, 7, 0x7e},
    [TV_FLOAT8_E5M2] = {8, 2, 15, 0x7b},
};

static double value(format f, int code)
{
    int one = 1 << f.fraction_bits, field = code / one;
    return ldexp(code % one + (field ? one : 0), (field ? field : 1) - f.bias - f.fraction_bits);
}

static uint8_t encode(format f, double x)
{
    int code = 0;
    for (; code < f.largest; code++) {
        double tie = (value(f, code) + value(f, code + 1)) / 2;
        if (fabs(x) < tie || (fabs(x) == tie && code % 2 == 0)) break;
    }
#ifdef SIGN_AT_THE_TOP
    f.bits = 8;
#endif
    return (uint8_t)(code | !!signbit(x) << (f.bits - 1));
}

static tv_status run(const tv_node *node, const tv_tensor *in, const tv_tensor *out)
{
    if (!tv_is(node, "mx_quantize") || in->type != TV_FLOAT32 || out[1].type != TV_FLOAT8_E8M0)
        return tv_unsupported("only mx_quantize, from float32");
    format f = formats[out->type];
    double largest = value(f, f.largest);
    int rounds_up = tv_equal(tv_text(node, "scale_rule"), "CEIL");
    for (int64_t first = 0; first < tv_count(in); first += 32) {
        double peak = 0;
        int scale = -127;
        for (int j = 0; j < 32; j++) peak = fmax(peak, fabs(*(float *)tv_at(in, first + j)));
        while (rounds_up ? peak > ldexp(largest, scale) : peak >= ldexp(2, ilogb(largest) + scale))
            scale++;
        *(uint8_t *)tv_at(&out[1], first / 32) = (uint8_t)(scale + 127);
        for (int j = 0; j < 32; j++)
            *(uint8_t *)tv_at(out, first + j) = encode(f, ldexp(*(float *)tv_at(in, first + j), -scale));
    }
    return tv_ok();
}

int main(void)
{
    tv_backend backend = {.run = run, .modes = TV_STRIDED};
    return tv_serve(&backend);
}
