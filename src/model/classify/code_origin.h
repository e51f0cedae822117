/* Whose code a function is, judged by its name and its module's. */
#pragma once

#include "model/query/query.h"

/* The further down, the more a function tells its user about a stack. */
enum code_origin {
    ORIGIN_KERNEL,
    ORIGIN_SYSTEM,  /* the C and C++ libraries, and code without a name of any kind */
    ORIGIN_RUNTIME, /* a virtual machine or an interpreter, with its standard library */
    ORIGIN_PROGRAM,
};

enum code_origin code_origin_of(const struct function *function);
