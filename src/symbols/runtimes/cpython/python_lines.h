/* CPython's tables from bytecode offsets to source lines, whose format changed in 3.10 and 3.11. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The line of the instruction `offset` bytes into the bytecode, or 0 if it has none. */
uint32_t python_line_at(uint32_t minor, const uint8_t *table, size_t size, uint32_t first_line,
                        uint64_t offset);
