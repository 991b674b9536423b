"""Builds a C export, and compares its verdicts with the judge's."""

import subprocess

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]

# For each line "case data output bits...", it prints which elements are accepted.
PROBE = r"""
#include <stdio.h>
#include <stdlib.h>
#include "check.h"
#include "cases.h"
int main(void) {
  size_t c, d, o;
  while (scanf("%zu %zu %zu", &c, &d, &o) == 3) {
    const tv_operand *operand = &tv_cases[c]->operands[tv_cases[c]->input_count + o];
    void *tensor = calloc(operand->count + 1, operand->item_size);
    for (size_t at = 0; at < operand->count; at++) {
      unsigned long long bits;
      if (scanf("%llu", &bits) != 1) return 1;
      tv_store(tensor, operand->item_size, at, bits);
      putchar(tv_is_right(operand, &tv_cases[c]->data[d].outputs[o], tensor, at) ? '1' : '0');
    }
    free(tensor);
    putchar('\n');
  }
  return 0;
}
"""


def compiled(export, source, *flags, main=True):
    """The program, built beside the export."""
    path, program = export.parent / "backend.c", export.parent / "program"
    path.write_text(source)
    sources = [path, export / "tvtests.c"] if main else [path]
    subprocess.run(["gcc", *flags, "-I", export, *sources, "-o", program], check=True)
    return program


def run(program, input=None):
    return subprocess.run([program], input=input, capture_output=True, text=True, timeout=300)
