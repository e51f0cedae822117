/* Lines for standard error: "perftop: cause; what to do", made safe for a terminal. */
#pragma once

#include "base/error.h"

void stderr_message(const char *format, ...) PRINTF_LIKE(1, 2);
/* Returns EXIT_PERFTOP_FAILED. */
int stderr_error(const struct error *err);
