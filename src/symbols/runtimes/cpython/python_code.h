/* The code objects of one process, by their addresses and by those of their bytecode. Code objects
 * are freed and their addresses reused, so what is known of one is checked again every few stacks.
 */
#pragma once

#include "symbols/runtimes/cpython/python_layout.h"

enum {
    PYTHON_MAX_CODES = 1 << 16
};

/* It lives until python_codes_clear, even if its object does not. */
struct python_code {
    uint64_t address;
    uint64_t bytecode;
    uint64_t bytecode_size;
    uint64_t identity; /* a digest of its name and of the fields that never change */
    uint64_t checked;  /* the stack for which it was last read */
    uint64_t met_ns;   /* when it was first read */
    char *name;
    char *file;
    uint32_t first_line;
    bool gone;
    bool has_twin; /* another function has the very same bytecode object */
    bool is_shim;  /* the interpreter's own glue, which no traceback shows */
    uint64_t names_address;
    uint64_t line_table_address;
    uint8_t *line_table; /* once a line was asked for */
    size_t line_table_size;
    const struct code_function *function; /* the caller's to fill in */
};

/* One with only the first two set is empty. */
struct python_codes {
    const struct python_layout *layout;
    struct remote_memory *memory;
    uint64_t stack;      /* the caller counts its stacks here, */
    uint64_t now_ns;     /* and says when it reads this one, */
    uint64_t sampled_ns; /* and when that was taken, or 0 */
    struct map by_address;
    VEC(struct python_code *) all;
    VEC(struct python_code *) by_bytecode; /* sorted, and none overlap */
};

void python_codes_clear(struct python_codes *codes);

/* NULL unless a code object is there. */
struct python_code *python_code_at(struct python_codes *codes, uint64_t address);
/* The code that is known to hold an instruction, or NULL. It reads nothing. */
struct python_code *python_code_holding(const struct python_codes *codes, uint64_t instruction);
/* The same for code that has not been met, by searching the memory before the instruction. */
struct python_code *python_code_search(struct python_codes *codes, uint64_t instruction);

/* 0 if the instruction has no line. */
uint32_t python_code_line(struct python_codes *codes, struct python_code *code,
                          uint64_t instruction);
/* Whether `caller` uses the name of `callee`, as a global or as an attribute. */
bool python_code_mentions(struct python_codes *codes, const struct python_code *caller,
                          const struct python_code *callee);
