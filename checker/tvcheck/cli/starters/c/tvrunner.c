/* The runner's side of tvcheck's exec protocol. You need not edit this file.
 * -DTV_NO_THREADS leaves out pthreads, and -DTV_NO_POSIX all but the C library.
 * SPDX-License-Identifier: Apache-2.0 */
#ifdef __cplusplus
#error "Compile tvrunner.c as C, and link it with your C++: cc -c tvrunner.c"
#endif

#if (defined(__unix__) || defined(__APPLE__)) && !defined(TV_NO_POSIX)
#define HAS_POSIX
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700
#endif
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* For MAP_ANONYMOUS. */
#endif
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>
#if defined(_POSIX_THREADS) && !defined(TV_NO_THREADS)
#define HAS_THREADS
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#endif
#endif

/* AddressSanitizer guards the heap itself, and says more than a fence does. */
#if defined(MAP_ANONYMOUS) && !defined(__SANITIZE_ADDRESS__)
#define HAS_FENCES
#endif
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#undef HAS_FENCES
#endif
#endif

#include "tvrunner.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_VERSION = 1, LAYOUTS_VERSION = 2, ALIGNMENT = 64, BROKEN = 70 };
enum { PREPARE = 1, RUN, RELEASE, INFER, LAYOUTS, HELLO = 128 }; /* A reply's kind is a status. */
enum { PLAIN = 1, REPEAT = 2, VALIDATE = 32 };
enum { INTEGERS = 1, FLOATS, TEXT };

#define MAGIC "\x89TVX\r\n\x1a\n"
#define NO_RANK 0xFFFFFFFFu
#ifdef HAS_THREADS
#define MOST_CALLS 8u
#else
#define MOST_CALLS 1u
#endif

static const tv_backend *vendor;

static void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("tvrunner: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    fflush(stderr);
    _Exit(BROKEN);
}

/* ---- Helpers for kernels ---- */

tv_status tv_ok(void)
{
    tv_status status = {TV_OK, ""};
    return status;
}

#define WITH_REASON(function, kind)                                        \
    tv_status function(const char *reason, ...)                            \
    {                                                                      \
        tv_status status = {kind, ""};                                     \
        va_list arguments;                                                 \
        va_start(arguments, reason);                                       \
        vsnprintf(status.reason, sizeof status.reason, reason, arguments); \
        va_end(arguments);                                                 \
        return status;                                                     \
    }
WITH_REASON(tv_unsupported, TV_UNSUPPORTED)
WITH_REASON(tv_refuse, TV_REFUSED)
WITH_REASON(tv_error, TV_ERROR)

void tv_lacks_(const tv_node *node, const char *form, const char *name, size_t index)
{
    die("%s has no %s attribute %s[%lu]", node->op, form, name, (unsigned long)index);
}

/* ---- Memory: blocks that are freed together ---- */

typedef struct block {
    struct block *next;
} block;

/* Zeroed, and aligned as the checker's arrays are. */
static void *allocate(block **pool, uint64_t count, size_t size)
{
    size_t extra = sizeof(block) + ALIGNMENT - 1;
    block *made = count > (SIZE_MAX - extra) / size ? NULL : calloc(1, extra + count * size);
    if (!made)
        die("out of memory for %lu KiB", (unsigned long)(count * size / 1024));
    made->next = *pool;
    *pool = made;
    return (char *)(made + 1) + (0 - (uintptr_t)(made + 1)) % ALIGNMENT;
}

static void free_pool(block *pool)
{
    while (pool) {
        block *next = pool->next;
        free(pool);
        pool = next;
    }
}

/* ---- Frames. They are streamed, so no tensor is held twice. ---- */

static FILE *replies;
static uint32_t crc_table[256], crc_in, crc_out, request_number;
static uint64_t unread;

static void make_crc_table(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
        crc_table[byte] = crc;
    }
}

static uint32_t add_to_crc(uint32_t crc, const unsigned char *bytes, size_t size)
{
    crc = ~crc;
    while (size--)
        crc = crc >> 8 ^ crc_table[(crc ^ *bytes++) & 0xFF];
    return ~crc;
}

static void require(int is_sound)
{
    if (!is_sound)
        die("a request was damaged on its way; the connection must pass all bytes unchanged");
}

static void get(void *bytes, size_t size)
{
    require(size <= unread);
    if (fread(bytes, 1, size, stdin) != size)
        die("the connection was cut in the middle of a request");
    unread -= size;
    crc_in = add_to_crc(crc_in, bytes, size);
}

static uint32_t get32(void)
{
    uint32_t value;
    get(&value, sizeof value);
    return value;
}

static uint64_t get64(void)
{
    uint64_t value;
    get(&value, sizeof value);
    return value;
}

/* A count that the rest of the request cannot hold is refused before anything is allocated. */
static size_t checked(uint64_t count, size_t bytes_each)
{
    require(count <= unread / bytes_each && count < SIZE_MAX);
    return (size_t)count;
}

/* With a zero after it, so that text is a C string. */
static void *get_array(block **pool, uint64_t count, size_t size)
{
    void *array = allocate(pool, checked(count, size) + 1, size);
    get(array, (size_t)count * size);
    return array;
}

static const char *get_text(block **pool)
{
    return get_array(pool, get32(), 1);
}

static void get_check(void)
{
    uint32_t expected = crc_in;
    require(unread == 0);
    unread = sizeof expected;
    require(get32() == expected);
    crc_in = 0;
}

/* Reads a header, and returns its kind. */
static uint32_t begin_request(void)
{
    char magic[8];
    unread = 24;
    get(magic, sizeof magic);
    require(memcmp(magic, MAGIC, sizeof magic) == 0);
    uint32_t kind = get32();
    request_number = get32();
    uint64_t length = get64();
    get_check();
    unread = length;
    return kind;
}

static void put(const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, replies); /* end_reply looks for errors. */
    crc_out = add_to_crc(crc_out, bytes, size);
}

static void put32(uint32_t value)
{
    put(&value, sizeof value);
}

static void put_text(const char *text)
{
    put32((uint32_t)strlen(text));
    put(text, strlen(text));
}

static void put_check(void)
{
    put32(crc_out);
    crc_out = 0;
}

static void begin_reply(uint32_t kind, uint64_t length)
{
    put(MAGIC, 8);
    put32(kind);
    put32(request_number);
    put(&length, sizeof length);
    put_check();
}

static void end_reply(void)
{
    put_check();
    if (fflush(replies) != 0 || ferror(replies))
        die("the connection was cut in the middle of a reply");
}

static void reply(tv_status status)
{
    begin_reply((uint32_t)status.code, status.code == TV_OK ? 0 : 4 + strlen(status.reason));
    if (status.code != TV_OK)
        put_text(status.reason);
    end_reply();
}

/* ---- Nodes and buffers, which stay until the checker releases them ---- */

typedef struct held {
    struct held *next;
    block *pool;
    uint32_t number;
    tv_node node; /* Set for a node; the next two are set for a buffer. */
    unsigned char *bytes;
    size_t size;
} held;

static held *nodes, *buffers;

/* The link that leads to a number, or the NULL at the end of the list. */
static held **find(held **link, uint32_t number)
{
    while (*link && (*link)->number != number)
        link = &(*link)->next;
    return link;
}

static held *hold(held **link, uint32_t number)
{
    block *pool = NULL;
    *link = allocate(&pool, 1, sizeof(held));
    (*link)->pool = pool;
    (*link)->number = number;
    return *link;
}

#ifdef HAS_FENCES
/* A buffer lies between two pages that cannot be touched. A kernel that runs past its guards then
 * dies at once, and does not spoil the heap for some later case. */
static size_t round_up(size_t size, size_t step)
{
    return (size + step - 1) / step * step;
}

static void make_room(held *buffer)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), room = round_up(buffer->size + 1, page);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    unsigned char *first = mmap(NULL, room + 2 * page, PROT_NONE, flags, -1, 0);
    if (first == MAP_FAILED || mprotect(first + page, room, PROT_READ | PROT_WRITE) != 0)
        die("out of memory for %lu KiB", (unsigned long)(buffer->size / 1024));
    buffer->bytes = first + page + room - round_up(buffer->size, ALIGNMENT);
}

static void free_room(const held *buffer)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), room = round_up(buffer->size + 1, page);
    munmap(buffer->bytes + round_up(buffer->size, ALIGNMENT) - room - page, room + 2 * page);
}
#else
static void make_room(held *buffer)
{
    buffer->bytes = allocate(&buffer->pool, buffer->size, 1);
}

static void free_room(const held *buffer)
{
    (void)buffer; /* It goes with its pool. */
}
#endif

static void drop(held **link)
{
    held *gone = *link;
    *link = gone->next;
    if (gone->bytes)
        free_room(gone);
    free_pool(gone->pool);
}

static void release(held **link)
{
    require(*link != NULL);
    if ((*link)->node.op && vendor->release)
        vendor->release(&(*link)->node);
    drop(link);
}

static void get_attr(block **pool, tv_attr *attr)
{
    attr->name = get_text(pool);
    uint32_t kind = get32();
    attr->length = get32();
    require(kind >= INTEGERS && kind <= TEXT);
    void *values = get_array(pool, attr->length, kind == TEXT ? 1 : 8);
    attr->ints = kind == INTEGERS ? values : NULL;
    attr->floats = kind == FLOATS ? values : NULL;
    attr->text = kind == TEXT ? values : NULL;
}

/* Returns whether its rank fits. */
static int get_operand(block **pool, tv_tensor *tensor)
{
    tensor->name = get_text(pool);
    tensor->type = (tv_type)get32();
    tensor->element_size = get32();
    uint32_t rank = get32();
    const int64_t *shape = get_array(pool, rank == NO_RANK ? 0 : rank, sizeof *shape);
    tensor->data = get32() ? get_array(pool, get64(), 1) : NULL;
    tensor->rank = rank <= TV_MAX_RANK ? (int)rank : -1;
    uint64_t stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        tensor->shape[axis] = shape[axis];
        tensor->strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape[axis];
    }
    return rank <= TV_MAX_RANK || rank == NO_RANK;
}

static int get_operands(block **pool, tv_tensor **tensors, size_t *count)
{
    int fits = 1;
    *count = checked(get32(), 20);
    *tensors = allocate(pool, *count, sizeof **tensors);
    for (size_t i = 0; i < *count; i++)
        fits &= get_operand(pool, &(*tensors)[i]);
    return fits;
}

/* A node is the last thing in its request. */
static tv_status get_node(block **pool, tv_node *node)
{
    node->op = get_text(pool);
    node->attr_count = checked(get32(), 12);
    tv_attr *attrs = allocate(pool, node->attr_count, sizeof *attrs);
    for (size_t i = 0; i < node->attr_count; i++)
        get_attr(pool, &attrs[i]);
    node->attrs = attrs;
    int fits = get_operands(pool, &node->inputs, &node->input_count);
    fits &= get_operands(pool, &node->outputs, &node->output_count);
    get_check();
    return fits ? tv_ok() : tv_unsupported("a rank is above TV_MAX_RANK");
}

/* ---- Calls ---- */

typedef struct {
    const tv_node *node;
    tv_tensor *in, *out;
    tv_status status;
} call;

static void make_call(call *each)
{
    each->status = vendor->run(each->node, each->in, each->out);
}

#ifdef HAS_THREADS
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static size_t absent;

/* Threads spin at the start: woken one by one, short calls would never meet. */
static void *call_with_others(void *each)
{
    pthread_mutex_lock(&gate);
    for (absent--; absent; pthread_mutex_lock(&gate)) {
        pthread_mutex_unlock(&gate);
        sched_yield();
    }
    pthread_mutex_unlock(&gate);
    make_call(each);
    return NULL;
}

static void make_calls(call *calls, size_t count)
{
    pthread_t threads[MOST_CALLS];
    absent = count;
    for (size_t i = 1; i < count; i++)
        if (pthread_create(&threads[i], NULL, call_with_others, &calls[i]) != 0)
            die("cannot start a thread");
    call_with_others(&calls[0]);
    for (size_t i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
}
#else
static void make_calls(call *calls, size_t count)
{
    (void)count;
    make_call(calls);
}
#endif

static held *get_buffer(void)
{
    uint32_t number = get32();
    size_t size = checked(get64(), 1);
    held **link = find(&buffers, number);
    if (!*link) {
        hold(link, number)->size = size;
        make_room(*link);
    }
    require((*link)->size == size);
    get((*link)->bytes, size);
    return *link;
}

/* Copies of the operands, which point into the buffers. It clears `fits` if a rank does not. */
static tv_tensor *get_views(block **pool, const tv_tensor *operands, size_t count, int *fits)
{
    tv_tensor *views = allocate(pool, count, sizeof *views);
    for (size_t i = 0; i < count; i++) {
        const held *buffer = *find(&buffers, get32());
        uint64_t offset = get64();
        require(buffer && offset <= buffer->size && operands[i].rank >= 0);
        views[i] = operands[i];
        views[i].data = buffer->bytes + offset;
        /* Under layouts, a view has a shape of its own. */
        uint32_t rank = vendor->layouts ? get32() : (uint32_t)operands[i].rank;
        if (rank > TV_MAX_RANK) {
            get_array(pool, rank, 2 * sizeof(int64_t));
            *fits = 0;
            continue;
        }
        views[i].rank = (int)rank;
        if (vendor->layouts)
            get(views[i].shape, rank * sizeof(int64_t));
        get(views[i].strides, rank * sizeof(int64_t));
    }
    return views;
}

/* ---- Requests. `pool` lasts until the reply has been sent. ---- */

static void serve_prepare(void)
{
    uint32_t number = get32();
    held **link = find(&nodes, number);
    require(*link == NULL);
    held *made = hold(link, number);
    tv_status status = get_node(&made->pool, &made->node);
    if (status.code == TV_OK && vendor->prepare)
        status = vendor->prepare(&made->node);
    if (status.code != TV_OK)
        drop(link);
    reply(status);
}

static void serve_run(block **pool)
{
    const held *prepared = *find(&nodes, get32());
    require(prepared != NULL);
    const tv_node *node = &prepared->node;

    size_t buffer_count = checked(get32(), 12);
    held **used = allocate(pool, buffer_count, sizeof *used);
    uint64_t length = 0;
    for (size_t i = 0; i < buffer_count; i++) {
        used[i] = get_buffer();
        length += used[i]->size;
    }

    size_t call_count = get32();
    require(call_count >= 1 && call_count <= MOST_CALLS);
    call *calls = allocate(pool, call_count, sizeof *calls);
    int fits = 1;
    for (size_t i = 0; i < call_count; i++) {
        calls[i].node = node;
        calls[i].in = get_views(pool, node->inputs, node->input_count, &fits);
        calls[i].out = get_views(pool, node->outputs, node->output_count, &fits);
    }
    get_check();
    if (!fits) {
        reply(tv_unsupported("a layout's rank is above TV_MAX_RANK"));
        return;
    }

    make_calls(calls, call_count);
    tv_status worst = tv_ok();
    for (size_t i = 0; i < call_count; i++)
        if (calls[i].status.code != TV_OK && worst.code != TV_ERROR)
            worst = calls[i].status;
    if (worst.code != TV_OK) {
        reply(worst);
        return;
    }
    begin_reply(TV_OK, length);
    for (size_t i = 0; i < buffer_count; i++)
        put(used[i]->bytes, used[i]->size);
    end_reply();
}

static void serve_release(void)
{
    for (uint32_t count = get32(); count; count--)
        release(find(&nodes, get32()));
    for (uint32_t count = get32(); count; count--)
        release(find(&buffers, get32()));
    get_check();
    reply(tv_ok());
}

static void serve_infer(block **pool)
{
    tv_node *node = allocate(pool, 1, sizeof *node);
    tv_status status = get_node(pool, node);
    if (status.code == TV_OK)
        status = vendor->infer ? vendor->infer(node) : tv_unsupported("the runner has no infer");
    uint64_t length = 4;
    for (size_t i = 0; i < node->output_count && status.code == TV_OK; i++) {
        const tv_tensor *output = &node->outputs[i];
        if (output->rank < 0 || output->rank > TV_MAX_RANK)
            status = tv_error("infer leaves %s with the rank %d", output->name, output->rank);
        length += 4 + 8 * (uint64_t)output->rank;
    }
    if (status.code != TV_OK) {
        reply(status);
        return;
    }
    begin_reply(TV_OK, length);
    put32((uint32_t)node->output_count);
    for (size_t i = 0; i < node->output_count; i++) {
        put32((uint32_t)node->outputs[i].rank);
        put(node->outputs[i].shape, (size_t)node->outputs[i].rank * sizeof(int64_t));
    }
    end_reply();
}

static void serve_layouts(block **pool)
{
    tv_node *node = allocate(pool, 1, sizeof *node);
    tv_status status = get_node(pool, node);
    if (status.code != TV_OK) {
        reply(status);
        return;
    }
    const char *lines = vendor->layouts(node);
    lines = lines ? lines : "";
    begin_reply(TV_OK, 4 + strlen(lines));
    put_text(lines);
    end_reply();
}

static void serve_request(void)
{
    block *pool = NULL;
    uint32_t kind = begin_request();
    if (kind == PREPARE) {
        serve_prepare();
    } else if (kind == RUN) {
        serve_run(&pool);
    } else if (kind == RELEASE) {
        serve_release();
    } else if (kind == INFER) {
        serve_infer(&pool);
    } else if (kind == LAYOUTS && vendor->layouts) {
        serve_layouts(&pool);
    } else {
        for (char ignored; unread;)
            get(&ignored, 1);
        get_check();
        reply(tv_unsupported("the runner knows no request of kind %lu", (unsigned long)kind));
    }
    free_pool(pool);
}

/* ---- The process ---- */

#ifdef HAS_THREADS
/* Ends a hung kernel when the checker has gone, since no signal crosses ssh or adb. */
static void *watch_connection(void *unused)
{
    struct pollfd connection = {.fd = fileno(replies)};
    while (poll(&connection, 1, -1) <= 0)
        continue;
    sleep(2); /* Time enough for an orderly end. */
    _Exit(BROKEN);
    return unused;
}
#endif

#ifdef HAS_POSIX
static const struct {
    int number;
    const char *last_words;
} deaths[] = {
    {SIGSEGV, "tvrunner: died of SIGSEGV\n"}, {SIGBUS, "tvrunner: died of SIGBUS\n"},
    {SIGILL, "tvrunner: died of SIGILL\n"},   {SIGFPE, "tvrunner: died of SIGFPE\n"},
    {SIGABRT, "tvrunner: died of SIGABRT\n"},
};

/* ssh reports a signal just as it does a cut connection, so the runner names its own. */
static void name_signal(int number)
{
    for (size_t i = 0; i < sizeof deaths / sizeof *deaths; i++) {
        const char *words = deaths[i].last_words;
        if (deaths[i].number == number && write(STDERR_FILENO, words, strlen(words)) < 0)
            break;
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void open_connection(void)
{
    /* From here on, what kernels and drivers print goes to standard error, and splits no frame. */
    fflush(stdout);
    replies = fdopen(dup(STDOUT_FILENO), "wb");
    if (!replies || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        die("cannot take over standard output");
    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t i = 0; i < sizeof deaths / sizeof *deaths; i++) {
        struct sigaction present; /* A sanitizer's handler says more than ours. */
        if (sigaction(deaths[i].number, NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            signal(deaths[i].number, name_signal);
    }
#ifdef HAS_THREADS
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, watch_connection, NULL) != 0)
        die("cannot start a thread; build with -pthread, or with -DTV_NO_THREADS");
    pthread_detach(watcher);
#endif
}
#else
static void open_connection(void)
{
    replies = stdout;
}
#endif

#if defined(HAS_POSIX) && defined(__linux__)
/* Adds a file's checksum to `sum`, and returns whether the file could be read. It takes eight
 * bytes a step, since a vendor's libraries can be large. */
static int add_file(uint64_t *sum, const char *path)
{
    static uint64_t words[1024];
    uint64_t hash = 0;
    FILE *file = fopen(path, "rb");
    if (!file)
        return 0;
    for (size_t size; (size = fread(words, 1, sizeof words, file)) > 0; hash += size) {
        memset((char *)words + size, 0, sizeof words - size);
        for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
            hash = (hash ^ words[i]) * 0x9E3779B97F4A7C15u;
            hash ^= hash >> 32;
        }
    }
    int is_read = !ferror(file);
    fclose(file);
    *sum += hash;
    return is_read;
}

/* Names the code of this program and of its libraries, so that --resume can tell a new build.
 * A sum does not depend on the order in which they happen to be mapped. */
static void name_build(char *text, size_t size)
{
    static char line[4352], previous[sizeof line];
    uint64_t sum = 0;
    if (!add_file(&sum, "/proc/self/exe"))
        return;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        char rights[5] = "";
        line[strcspn(line, "\n")] = 0;
        const char *path = strchr(line, '/');
        int is_code = sscanf(line, "%*s %4s", rights) == 1 && rights[2] == 'x';
        if (is_code && path && strncmp(path, "/dev/", 5) != 0 && strcmp(path, previous) != 0)
            add_file(&sum, strcpy(previous, path));
    }
    if (maps)
        fclose(maps);
    snprintf(text, size, " [build %016llx]", (unsigned long long)sum);
}
#else
static void name_build(char *text, size_t size)
{
    (void)text, (void)size; /* There is no portable way to find the program's own file. */
}
#endif

static void greet(void)
{
    char build[32] = "";
    name_build(build, sizeof build);
    const char *name = vendor->name ? vendor->name : "";
    unsigned modes = PLAIN | REPEAT | vendor->modes | (vendor->infer ? VALIDATE : 0);
    size_t length = strlen(name) + strlen(build);
    begin_reply(HELLO, 16 + length);
    put32(vendor->layouts ? LAYOUTS_VERSION : FIRST_VERSION);
    put32(modes);
    put32(MOST_CALLS);
    put32((uint32_t)length);
    put(name, strlen(name));
    put(build, strlen(build));
    end_reply();
}

int tv_serve(const tv_backend *backend)
{
    const uint16_t one = 1;
    if (*(const unsigned char *)&one != 1 || sizeof(double) != 8)
        die("this runner needs a little-endian machine with a 64-bit double");
    if (!backend->run)
        die("the tv_backend has no function run");
    vendor = backend;
    make_crc_table();
    open_connection();
    greet();
    for (int next; (next = getc(stdin)) != EOF;) {
        ungetc(next, stdin);
        serve_request();
    }
    while (nodes)
        release(&nodes);
    while (buffers)
        release(&buffers);
    return 0;
}
