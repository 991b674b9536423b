/* Your kernels go here. tvrunner.h lists the helpers, and what else a backend can offer. */
#include "tvrunner.h"

static tv_status run(const tv_node *node, const tv_tensor *in, const tv_tensor *out)
{
    if (!tv_is(node, "add") || out->type != TV_INT32)
        return tv_unsupported("only add of int32");
    for (int64_t i = 0, count = tv_count(out); i < count; i++) {
        const int32_t *a = tv_broadcast(&in[0], out, i), *b = tv_broadcast(&in[1], out, i);
        *(int32_t *)tv_at(out, i) = *a + *b;
    }
    return tv_ok();
}

int main(void)
{
    tv_backend backend = {.run = run, .modes = TV_CONCURRENT | TV_STRIDED | TV_VIEWS | TV_INPLACE};
    return tv_serve(&backend);
}
