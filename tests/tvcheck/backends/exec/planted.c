/* A backend with every optional function. Its first argument names a fault to plant. */
#define _XOPEN_SOURCE 700
#include "tvrunner.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *fault = "";
static int live_nodes;

static int has(const char *name)
{
    return strcmp(fault, name) == 0;
}

/* Returns only when three calls are inside it. */
static void meet(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t moved = PTHREAD_COND_INITIALIZER;
    static int arrived;
    pthread_mutex_lock(&lock);
    int all = arrived++ / 3 * 3 + 3;
    pthread_cond_broadcast(&moved);
    while (arrived < all)
        pthread_cond_wait(&moved, &lock);
    pthread_mutex_unlock(&lock);
}

static void misbehave(const tv_tensor *in, const tv_tensor *out)
{
    if (has("overrun"))
        ((int32_t *)out->data)[tv_count(out)] = 0;
    if (has("far_overrun"))
        ((int32_t *)out->data)[tv_count(out) + 84] = 0;
    if (has("damaged_input"))
        *(int32_t *)in->data += 1;
    if (has("overflow") && out->rank == 2) {
        volatile int32_t largest = INT32_MAX;
        largest += out->rank;
    }
    if (has("far_read")) {
        volatile int32_t beyond = ((int32_t *)out->data)[tv_count(out) + 84];
        (void)beyond;
    }
    if (has("print"))
        printf("adding \033[31m%d\n", (int)tv_count(out));
    if (has("segfault") && out->rank == 2)
        raise(SIGSEGV);
    if (has("exit") && out->rank == 2) {
        fputs("no such device\n", stderr);
        exit(0);
    }
    if (has("hang") && out->rank == 2)
        for (fprintf(stderr, "hanging %ld\n", (long)getpid());;)
            pause();
}

static void add(const tv_node *node, const tv_tensor *in, const tv_tensor *out)
{
    static int32_t scratch[16];
    int32_t own[16], *sums = has("shared_scratch") ? scratch : own;
    void **last = node->state;
    int64_t count = tv_count(out);
    if (has("stale")) {
        if (*last == out->data)
            return;
        *last = out->data;
    }
    for (int64_t i = 0; i < count; i++) {
        if (has("early_write"))
            *(int32_t *)tv_at(out, i) = 0;
        sums[i] = *(int32_t *)tv_broadcast(&in[0], out, i);
        sums[i] += *(int32_t *)tv_broadcast(&in[1], out, i);
    }
    if (has("shared_scratch") || has("own_scratch"))
        meet();
    for (int64_t i = 0; i < count - has("unwritten"); i++)
        *(has("dense") ? (int32_t *)out->data + i : (int32_t *)tv_at(out, i)) = sums[i];
    misbehave(in, out);
}

static tv_status run(const tv_node *node, const tv_tensor *in, const tv_tensor *out)
{
    if (has("error"))
        return tv_error("the driver says %d", -5);
    if (tv_is(node, "add")) {
        add(node, in, out);
        return tv_ok();
    }
    int64_t low = tv_int(node, has("typo") ? "min" : "min_val", 0);
    int64_t high = tv_int(node, "max_val", 0);
    for (int64_t i = 0; i < tv_count(out); i++) {
        int8_t value = *(int8_t *)tv_at(in, i);
        *(int8_t *)tv_at(out, i) = (int8_t)(value < low ? low : value > high ? high : value);
    }
    return tv_ok();
}

static tv_status prepare(tv_node *node)
{
    if (tv_is(node, "census"))
        return tv_unsupported("%d live nodes", live_nodes);
    if (tv_is(node, "echo")) {
        const tv_tensor *constant = &node->inputs[0];
        return tv_unsupported("%d %d %g %s %d %s[%d] %d", (int)tv_find(node, "grid")->length,
                              (int)tv_int(node, "grid", 2), tv_float(node, "scale", 0),
                              tv_text(node, "mode"), (int)tv_int(node, "round", 0), constant->name,
                              (int)constant->strides[0], *(int16_t *)tv_at(constant, 2));
    }
    if (!tv_is(node, "clamp") && !(tv_is(node, "add") && node->outputs->type == TV_INT32))
        return tv_unsupported("no %s", node->op);
    node->state = calloc(1, sizeof(void *));
    live_nodes++;
    return tv_ok();
}

static void release(tv_node *node)
{
    if (has("bad_release"))
        _Exit(3);
    if (!has("leak"))
        free(node->state);
    live_nodes--;
}

static tv_status infer(tv_node *node)
{
    const tv_tensor *a = &node->inputs[0], *b = &node->inputs[node->input_count - 1];
    if (has("lazy_infer"))
        return tv_ok();
    node->outputs->rank = a->rank;
    for (int axis = 0; axis < a->rank; axis++) {
        if (a->shape[axis] != b->shape[axis])
            return tv_refuse("axis %d differs", axis);
        node->outputs->shape[axis] = a->shape[axis];
    }
    return tv_ok();
}

int main(int argc, char **argv)
{
    tv_backend backend = {run, infer, prepare, release,
                          TV_CONCURRENT | TV_STRIDED | TV_VIEWS | TV_INPLACE,
                          argc > 2 ? argv[2] : "planted", NULL};
    fault = argc > 1 ? argv[1] : "";
    printf("Welcome to the board");
    int status = tv_serve(&backend);
    if (has("bad_end")) {
        fputs("the device will not close\n", stderr);
        raise(SIGTERM);
    }
    return status;
}
