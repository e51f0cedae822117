/* The DWARF expressions of unwind rules, as in PLT entries, signal frames and realigned stacks. */
#pragma once

#include "symbols/unwind/frame_state.h"

/* `cfa`, unless NULL, is pushed first. False if the expression is malformed, branches, or needs a
 * register or memory that was not captured. */
bool cfi_expression_evaluate(struct dwarf_cursor code, const struct frame_state *state,
                             const uint64_t *cfa, uint64_t *out);
