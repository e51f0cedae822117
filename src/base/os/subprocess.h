/* Runs another program for its output. It is safe beside threads and other children. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct subprocess {
    const char *path;
    const char *const *arguments;   /* from its own name to a NULL */
    const char *const *environment; /* all of it, to a NULL */
    bool with_errors;               /* standard error is part of the output */
    uint64_t timeout_ns;
    size_t output_limit;
};

/* The program gets a session of its own, default signals, and no descriptor but its output and
 * /dev/null. Returns NULL if it succeeded, or else what went wrong, to follow its name. At either
 * limit it is killed, with whatever it started. */
const char *subprocess_read(const struct subprocess *program, struct buffer *out);
