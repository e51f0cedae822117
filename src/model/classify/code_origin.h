/* Whose code a function is, judged by its name and its module's. */
#pragma once

#include <stdbool.h>

/* The further down, the more a function tells its user about a stack. */
enum code_origin {
    ORIGIN_KERNEL,
    ORIGIN_SYSTEM,  /* the C and C++ libraries, and code without a name of any kind */
    ORIGIN_RUNTIME, /* a virtual machine or an interpreter, with its standard library */
    ORIGIN_PROGRAM,
};

/* For a function outside the kernel. `file` is the base name of its module. */
enum code_origin code_origin_of(const char *function, bool nameless, const char *file);
