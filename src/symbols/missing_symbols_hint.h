/* What would give names to a module's nameless code. */
#pragma once

#include "symbols/process/locator.h"

/* "cause; what to do", for the caller to free. */
char *missing_symbols_hint(const struct locator *locator, const struct module_info *module);
