/* From an address in a recorded kernel to a function. Its modules are known from the recording's
 * mappings. Names come only from that very build: this machine's kallsyms, perf's copy of them, or
 * a vmlinux. */
#pragma once

#include "symbols/files/recorded_files.h"
#include "symbols/registry.h"

struct recorded_kernel;

/* Borrows `files`. */
struct recorded_kernel *recorded_kernel_create(const struct recorded_files *files);
/* NULL is fine. */
void recorded_kernel_destroy(struct recorded_kernel *kernel);

/* The kernel proper or a module; or one generated function, which the mapping's path names. */
void recorded_kernel_map(struct recorded_kernel *kernel, const struct mapping *mapping,
                         bool is_function);
struct code_location recorded_kernel_locate(struct recorded_kernel *kernel,
                                            struct registry *registry, uint64_t address);
