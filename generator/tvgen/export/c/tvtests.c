/* A tv_serve that runs the tests beside it. Freestanding C99: no heap and no libm.
 *
 *   -DTV_PRINT=name  print through your own `void name(const char *text)`
 *   -DTV_VERBOSE     name each case before it runs, to find the one that crashes
 */
#include "check.h"

#include "cases.h"

#include <stdarg.h>
#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>
#endif

#if defined(TV_PRINT)
void TV_PRINT(const char *text);
#define say TV_PRINT
#elif __STDC_HOSTED__
static void say(const char *text) {
  fputs(text, stdout);
  fflush(stdout);
}
#else
static void say(const char *text) { (void)text; }
#endif

static uint64_t arena[(TV_ARENA_BYTES + TV_GUARD) / sizeof(uint64_t)];

/* The inputs, and then the outputs. The kernel gets copies of these pointers. */
static unsigned char *tensors[TV_MOST_OPERANDS];

/* What the backend sees: the node with its operands, and their views of the arena. */
static const tv_backend *vendor;
static tv_node node;
static tv_tensor described[TV_MOST_OPERANDS], views[TV_MOST_OPERANDS];
static size_t laid_out; /* How many cases were left out for the backend's layouts. */
static tv_status lacking; /* An error, once the backend has asked for an attribute in vain. */

static void copy_reason(tv_status *status, const char *reason) {
  size_t length = 0;
  for (; reason[length] && length < sizeof status->reason - 1; length++)
    status->reason[length] = reason[length];
  status->reason[length] = 0;
}

static void write_reason(tv_status *status, const char *reason, va_list arguments) {
#if __STDC_HOSTED__
  vsnprintf(status->reason, sizeof status->reason, reason, arguments);
#else
  copy_reason(status, reason), (void)arguments;
#endif
}

#define WITH_REASON(function, kind)             \
  tv_status function(const char *reason, ...) { \
    tv_status status;                           \
    va_list arguments;                          \
    va_start(arguments, reason);                \
    write_reason(&status, reason, arguments);   \
    va_end(arguments);                          \
    status.code = kind;                         \
    return status;                              \
  }
WITH_REASON(tv_unsupported, TV_UNSUPPORTED)
WITH_REASON(tv_refuse, TV_REFUSED)
WITH_REASON(tv_error, TV_ERROR)

tv_status tv_ok(void) {
  tv_status status;
  status.code = TV_OK, status.reason[0] = 0;
  return status;
}

void tv_lacks_(const tv_node *asked, const char *form, const char *name, size_t index) {
  (void)asked, (void)form, (void)index;
  lacking.code = TV_ERROR;
  copy_reason(&lacking, name);
}

static void say_count(const char *before, size_t count) {
  char text[24], *digit = text + sizeof text;
  *--digit = 0;
  do *--digit = (char)('0' + count % 10);
  while (count /= 10);
  say(before), say(digit);
}

static void say_bits(const char *before, uint64_t bits, size_t size) {
  char text[17], *digit = text + 2 * size;
  for (*digit = 0; digit > text; bits >>= 4) *--digit = "0123456789abcdef"[bits & 15];
  say(before), say("0x"), say(text);
}

/* Names come from specs, so they must not be able to steer a terminal or forge a line. */
static void say_name(const char *before, const char *name) {
  char text[65];
  say(before);
  while (*name) {
    size_t length = 0;
    for (; *name && length < sizeof text - 1; name++)
      text[length++] = *name >= ' ' && *name <= '~' ? *name : '?';
    text[length] = 0;
    say(text);
  }
}

static void say_failure(const tv_case *test, const tv_data *data, const char *what) {
  say_name("FAIL ", test->id), say_name(", data set ", data->name), say_name(": ", what);
}

static size_t size_of(const tv_operand *operand) { return operand->count * operand->item_size; }

/* Fill the guards of tensor i, or with `check` say whether they are whole. An input's hold poison,
 * so that a stray read spoils the result. An output's hold noise, so that a copied guard shows. */
static int guards(const tv_case *test, size_t i, size_t kind, int check) {
  const tv_operand *operand = &test->operands[i];
  unsigned char poison[8];
  tv_store(poison, operand->item_size, 0, tv_poison(operand, kind));
  for (size_t at = 0; at < 2 * TV_GUARD; at++) {
    unsigned char *place = tensors[i] - TV_GUARD + at + (at < TV_GUARD ? 0 : size_of(operand));
    unsigned char noise = (unsigned char)(0x12 + ((at * 37 + i * 11 + kind * 5) & 0x3f));
    unsigned char byte = i < test->input_count ? poison[at & (operand->item_size - 1)] : noise;
    if (!check) *place = byte;
    if (*place != byte) return 0;
  }
  return 1;
}

static void load(const tv_case *test, const tv_data *data, size_t kind) {
  unsigned char *next = (unsigned char *)arena + (-(uintptr_t)arena & (TV_GUARD - 1));
  for (size_t i = 0; i < test->input_count + test->output_count; i++) {
    const tv_operand *operand = &test->operands[i];
    tensors[i] = next + TV_GUARD;
    next += (size_of(operand) + TV_GUARD - 1) / TV_GUARD * TV_GUARD + 2 * TV_GUARD;
    guards(test, i, kind, 0);
    for (size_t at = 0; at < operand->count; at++) {
      uint64_t bits = i < test->input_count
                          ? tv_load(data->inputs[i], operand->item_size, at)
                          : tv_wrong(operand, &data->outputs[i - test->input_count], at, kind);
      tv_store(tensors[i], operand->item_size, at, bits);
    }
  }
}

static int memory_is_whole(const tv_case *test, const tv_data *data, size_t kind) {
  for (size_t i = 0; i < test->input_count + test->output_count; i++) {
    const tv_operand *operand = &test->operands[i];
    const char *damage = guards(test, i, kind, 1) ? 0 : "wrote outside ";
    for (size_t at = 0; !damage && i < test->input_count && at < size_of(operand); at++)
      if (tensors[i][at] != ((const unsigned char *)data->inputs[i])[at]) damage = "changed ";
    if (damage) {
      say_failure(test, data, damage), say_name("", operand->name), say("\n");
      return 0;
    }
  }
  return 1;
}

static int output_is_right(const tv_case *test, const tv_data *data, size_t i, size_t kind) {
  const tv_operand *operand = &test->operands[test->input_count + i];
  const tv_accepted *accepted = &data->outputs[i];
  const unsigned char *tensor = tensors[test->input_count + i];
  size_t size = operand->item_size, wrong = 0, first = 0;
  for (size_t at = 0; at < operand->count; at++)
    if (!tv_is_right(operand, accepted, tensor, at) && !wrong++) first = at;
  if (!wrong) return 1;

  uint64_t bits = tv_load(tensor, size, first);
  uint64_t low = tv_load(accepted->low, size, first), high = tv_load(accepted->high, size, first);
  say_failure(test, data, operand->name);
  say_count(" has ", wrong), say_count(" of ", operand->count);
  say_count(" wrong; element ", first), say_bits(" is ", bits, size);
  if (operand->type != TV_BOOL && bits == tv_wrong(operand, accepted, first, kind)) say(" (poison)");
  if (tv_accepts(operand, accepted, first, bits)) {
    say(", which its row has twice");
  } else if (tv_is_float(operand) && (accepted->flags[first] & TV_NAN) &&
             tv_order(operand, low) > tv_order(operand, high)) {
    say(", expected NaN");
  } else {
    say_bits(", expected ", low, size);
    if (high != low) say_bits(" to ", high, size);
    if (accepted->ties) say(" or an index tied with it");
  }
  say("\n");
  return 0;
}

static void describe(tv_tensor *tensor, const tv_operand *operand, const void *data) {
  int64_t stride = 1;
  tensor->name = operand->name, tensor->type = operand->type, tensor->rank = operand->rank;
  tensor->element_size = operand->item_size, tensor->data = (void *)data;
  for (int axis = operand->rank - 1; axis >= 0; stride *= tensor->shape[axis--])
    tensor->shape[axis] = (int64_t)operand->shape[axis], tensor->strides[axis] = stride;
}

/* TV_OK, TV_UNSUPPORTED where the backend may still decline, or TV_ERROR once it is reported. */
static int outcome(const tv_case *test, const tv_data *data, const tv_status *status,
                   int may_decline) {
  if (lacking.code == TV_ERROR) {
    say_failure(test, data, "the node has no such attribute: "), say_name("", lacking.reason);
  } else if (status->code == TV_OK || (status->code == TV_UNSUPPORTED && may_decline)) {
    return status->code;
  } else if (status->code == TV_UNSUPPORTED) {
    say_failure(test, data, "the kernel declined a node that it had run");
  } else {
    say_failure(test, data, "the kernel returned an error: "), say_name("", status->reason);
  }
  say("\n");
  return TV_ERROR;
}

static int run_data(const tv_case *test, const tv_data *data, size_t kind, int may_decline) {
  load(test, data, kind);
  for (size_t i = 0; i < test->input_count + test->output_count; i++)
    describe(&views[i], &test->operands[i], tensors[i]);
  tv_status status = vendor->run(&node, views, views + test->input_count);
  int code = outcome(test, data, &status, may_decline);
  if (code != TV_OK) return code;
  if (!memory_is_whole(test, data, kind)) return TV_ERROR;
  for (size_t i = 0; i < test->output_count; i++)
    if (!output_is_right(test, data, i, kind)) return TV_ERROR;
  return TV_OK;
}

static tv_status prepare(const tv_case *test) {
  for (size_t i = 0; i < test->input_count + test->output_count; i++) {
    const tv_operand *operand = &test->operands[i];
    describe(&described[i], operand, operand->is_constant ? test->data->inputs[i] : NULL);
  }
  node.op = test->op, node.state = NULL, lacking.code = TV_OK;
  node.attr_count = test->attr_count, node.attrs = test->attrs;
  node.input_count = test->input_count, node.inputs = described;
  node.output_count = test->output_count, node.outputs = described + test->input_count;
  /* The vectors are in logical order, on which such a kernel would be blamed wrongly. */
  const char *layouts = vendor->layouts ? vendor->layouts(&node) : NULL;
  if (layouts && *layouts) {
    laid_out++;
    return tv_unsupported("layouts");
  }
  return vendor->prepare ? vendor->prepare(&node) : tv_ok();
}

/* Each data set, and some again until the case has met each kind of poison. */
static int run_case(const tv_case *test) {
#ifdef TV_VERBOSE
  say_name("run ", test->id), say("\n");
#endif
  tv_status prepared = prepare(test);
  int code = outcome(test, test->data, &prepared, 1);
  for (size_t run = 0; code == TV_OK && (run < test->data_count || run < TV_POISONS); run++)
    code = run_data(test, &test->data[run % test->data_count], run % TV_POISONS, run == 0);
  if (prepared.code == TV_OK && vendor->release) vendor->release(&node);
  return code;
}

#define TV_OPERATORS (sizeof tv_operators / sizeof *tv_operators)
#define TV_ROWS (sizeof tv_rows / sizeof *tv_rows)
#define TV_MOST_NAMED 4

static unsigned char has_run[TV_ROWS];

/* Names the types of which an operator that ran took no case. */
static void say_declined(const size_t *ran) {
  size_t count = 0;
  for (size_t row = 0; row < TV_ROWS; row++) {
    if (has_run[row] || !ran[tv_rows[row].op] || ++count > TV_MOST_NAMED) continue;
    say_name(count > 1 ? ", " : "; not checked: ", tv_operators[tv_rows[row].op].name);
    say_name(" on ", tv_rows[row].types);
  }
  if (count > TV_MOST_NAMED) say_count(" and ", count - TV_MOST_NAMED), say(" more");
  say(count ? ", which the backend declined" : "");
}

#if __STDC_HOSTED__ && (defined(__unix__) || defined(__APPLE__) || defined(_WIN32))
static void exit_as_failed(void) { fflush(NULL), _Exit(1); }

/* A main that drops the result of tv_serve would end with the status 0. */
static int failure(void) { return atexit(exit_as_failed), 1; }
#else
static int failure(void) { return 1; }
#endif

/* It returns 0 if something passed, nothing failed, and each operator of --op had a case run. */
int tv_serve(const tv_backend *backend) {
  size_t passed = 0, failed = 0, unsupported = 0, next = 0, covered = 0, idle = 0;
  size_t ran[TV_OPERATORS];
  vendor = backend;
  for (size_t op = 0; op < TV_OPERATORS; op++) {
    size_t before = passed + failed;
    for (size_t i = 0; i < tv_operators[op].cases; i++) {
      const tv_case *test = tv_cases[next++];
      int code = run_case(test);
      has_run[test->row] |= code != TV_UNSUPPORTED;
      passed += code == TV_OK, failed += code == TV_ERROR, unsupported += code == TV_UNSUPPORTED;
    }
    ran[op] = passed + failed - before, covered += ran[op] > 0;
    if (!ran[op] && tv_operators[op].is_named)
      idle++, say_name("FAIL --op ", tv_operators[op].name), say(": the backend takes no case\n");
  }
  if (laid_out) {
    say_count("an export cannot lay tensors out; use tvcheck --backend exec: for ", laid_out);
    say(" of these cases\n");
  }
  int is_pass = passed && !failed && !idle;
  say_count(is_pass ? "PASS: " : "FAIL: ", passed);
  say_count(" pass, ", failed), say_count(" fail, ", unsupported), say(" unsupported");
  say_count("; covers ", covered), say_count(" of ", TV_OPERATORS), say(" operators");
  for (size_t op = 0, named = 0; op < TV_OPERATORS; op++)
    if (ran[op]) say_name(named++ ? ", " : " (", tv_operators[op].name);
  say(covered ? ")" : ""), say_name("", TV_LIMITS), say_declined(ran), say("\n");
  return is_pass ? 0 : failure();
}
