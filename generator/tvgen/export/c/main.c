/* Runs every test on tv_kernel. Freestanding C99: no heap, no libm, no stdio.
 *
 *   -DTV_PRINT=name  print through your own `void name(const char *text)`
 *   -DTV_NO_MAIN     leave out main, and call tv_run yourself
 *   -DTV_VERBOSE     name each case before it runs, to find the one that crashes
 */
#include "check.h"

#include "cases.h"

#if defined(TV_PRINT)
void TV_PRINT(const char *text);
#define say TV_PRINT
#elif __STDC_HOSTED__
#include <stdio.h>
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

int tv_equal(const char *first, const char *second) {
  while (*first && *first == *second) first++, second++;
  return *first == *second;
}

const tv_attr *tv_attribute(const tv_node *node, const char *name) {
  for (size_t i = 0; i < node->attr_count; i++)
    if (tv_equal(node->attrs[i].name, name)) return &node->attrs[i];
  return 0;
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

static const tv_operand *operand_at(const tv_node *node, size_t i) {
  return i < node->input_count ? &node->inputs[i] : &node->outputs[i - node->input_count];
}

static size_t size_of(const tv_operand *operand) { return operand->count * operand->item_size; }

/* Fill the guards of tensor i, or with `check` say whether they are whole. An input's hold poison,
 * so that a stray read spoils the result. An output's hold noise, so that a copied guard shows. */
static int guards(const tv_node *node, size_t i, size_t kind, int check) {
  const tv_operand *operand = operand_at(node, i);
  unsigned char poison[8];
  tv_store(poison, operand->item_size, 0, tv_poison(operand, kind));
  for (size_t at = 0; at < 2 * TV_GUARD; at++) {
    unsigned char *place = tensors[i] - TV_GUARD + at + (at < TV_GUARD ? 0 : size_of(operand));
    unsigned char noise = (unsigned char)(0x12 + ((at * 37 + i * 11 + kind * 5) & 0x3f));
    unsigned char byte = i < node->input_count ? poison[at & (operand->item_size - 1)] : noise;
    if (!check) *place = byte;
    if (*place != byte) return 0;
  }
  return 1;
}

static void load(const tv_node *node, const tv_data *data, size_t kind) {
  unsigned char *next = (unsigned char *)arena + (-(uintptr_t)arena & (TV_GUARD - 1));
  for (size_t i = 0; i < node->input_count + node->output_count; i++) {
    const tv_operand *operand = operand_at(node, i);
    tensors[i] = next + TV_GUARD;
    next += (size_of(operand) + TV_GUARD - 1) / TV_GUARD * TV_GUARD + 2 * TV_GUARD;
    guards(node, i, kind, 0);
    for (size_t at = 0; at < operand->count; at++) {
      uint64_t bits = i < node->input_count
                          ? tv_load(data->inputs[i], operand->item_size, at)
                          : tv_wrong(operand, &data->outputs[i - node->input_count], at, kind);
      tv_store(tensors[i], operand->item_size, at, bits);
    }
  }
}

static int memory_is_whole(const tv_case *test, const tv_data *data, size_t kind) {
  const tv_node *node = &test->node;
  for (size_t i = 0; i < node->input_count + node->output_count; i++) {
    const tv_operand *operand = operand_at(node, i);
    const char *damage = guards(node, i, kind, 1) ? 0 : "wrote outside ";
    for (size_t at = 0; !damage && i < node->input_count && at < size_of(operand); at++)
      if (tensors[i][at] != ((const unsigned char *)data->inputs[i])[at]) damage = "changed ";
    if (damage) {
      say_failure(test, data, damage), say_name("", operand->name), say("\n");
      return 0;
    }
  }
  return 1;
}

static int output_is_right(const tv_case *test, const tv_data *data, size_t i, size_t kind) {
  const tv_operand *operand = &test->node.outputs[i];
  const tv_accepted *accepted = &data->outputs[i];
  const unsigned char *tensor = tensors[test->node.input_count + i];
  size_t size = operand->item_size, wrong = 0, first = 0;
  for (size_t at = 0; at < operand->count; at++)
    if (!tv_accepts(operand, accepted, at, tv_load(tensor, size, at)) && !wrong++) first = at;
  if (!wrong) return 1;

  uint64_t bits = tv_load(tensor, size, first);
  uint64_t low = tv_load(accepted->low, size, first), high = tv_load(accepted->high, size, first);
  say_failure(test, data, operand->name);
  say_count(" has ", wrong), say_count(" of ", operand->count);
  say_count(" wrong; element ", first), say_bits(" is ", bits, size);
  if (operand->type != TV_BOOL && bits == tv_wrong(operand, accepted, first, kind)) say(" (poison)");
  if (tv_is_float(operand) && (accepted->flags[first] & TV_NAN) &&
      tv_order(operand, low) > tv_order(operand, high)) {
    say(", expected NaN");
  } else {
    say_bits(", expected ", low, size);
    if (high != low) say_bits(" to ", high, size);
  }
  say("\n");
  return 0;
}

static tv_status run_data(const tv_case *test, const tv_data *data, size_t kind, int may_decline) {
  static const void *inputs[TV_MOST_OPERANDS];
  static void *outputs[TV_MOST_OPERANDS];
  const tv_node *node = &test->node;
  load(node, data, kind);
  for (size_t i = 0; i < node->input_count; i++) inputs[i] = tensors[i];
  for (size_t i = 0; i < node->output_count; i++) outputs[i] = tensors[node->input_count + i];

  tv_status status = tv_kernel(node, inputs, outputs);
  if (status == TV_UNSUPPORTED && may_decline) return status;
  if (status != TV_OK) {
    say_failure(test, data, status == TV_UNSUPPORTED ? "the kernel declined a node that it had run"
                                                     : "the kernel returned an error");
    say("\n");
    return TV_ERROR;
  }
  if (!memory_is_whole(test, data, kind)) return TV_ERROR;
  for (size_t i = 0; i < node->output_count; i++)
    if (!output_is_right(test, data, i, kind)) return TV_ERROR;
  return TV_OK;
}

/* Each data set, and some again until the case has met each kind of poison. */
static tv_status run_case(const tv_case *test) {
  tv_status status = TV_OK;
#ifdef TV_VERBOSE
  say_name("run ", test->id), say("\n");
#endif
  for (size_t run = 0; status == TV_OK && (run < test->data_count || run < TV_POISONS); run++)
    status = run_data(test, &test->data[run % test->data_count], run % TV_POISONS, run == 0);
  return status;
}

int tv_run(void) {
  size_t passed = 0, failed = 0, unsupported = 0;
  for (size_t i = 0; i < sizeof tv_cases / sizeof *tv_cases; i++) {
    tv_status status = run_case(tv_cases[i]);
    passed += status == TV_OK, failed += status == TV_ERROR, unsupported += status == TV_UNSUPPORTED;
  }
  say_count(passed && !failed ? "PASS: " : "FAIL: ", passed);
  say_count(" pass, ", failed), say_count(" fail, ", unsupported), say(" unsupported\n");
  return !passed || failed;
}

#ifndef TV_NO_MAIN
int main(void) { return tv_run(); }
#endif
