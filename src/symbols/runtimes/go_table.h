/* Go's own table of functions, which survives stripping, because tracebacks need it. It has names,
 * lines and the sizes of frames. It is read from the file as it is needed. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/elf/symbol_index.h"
#include "symbols/function_source.h"

struct go_table;

struct go_frame {
    int32_t size;        /* how far the stack pointer has moved since the call; -1 if unknown */
    bool switches_stack; /* its caller's frame may be on another stack */
};

/* NULL unless the image has a table in a known format. It borrows `image`. Free it with free. */
struct go_table *go_table_open(const struct elf_image *image);

/* The rest accept a NULL table, which holds no address. */
void go_table_add_symbols(const struct go_table *table, struct symbol_index *index);
/* False unless the address is in Go code. */
bool go_table_frame_at(const struct go_table *table, uint64_t address, struct go_frame *out);
/* The line of an instruction, and that of the function that holds it. The caller frees the file. */
struct function_source go_table_line_at(const struct go_table *table, uint64_t address);
struct function_source go_table_source_at(const struct go_table *table, uint64_t address);
