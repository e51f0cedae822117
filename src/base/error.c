#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool error_set(struct error *err, const char *remedy, const char *cause, ...)
{
    va_list args;
    va_start(args, cause);
    vsnprintf(err->cause, sizeof(err->cause), cause, args);
    va_end(args);
    return error_remedy(err, "%s", remedy ? remedy : "");
}

bool error_remedy(struct error *err, const char *remedy, ...)
{
    va_list args;
    va_start(args, remedy);
    vsnprintf(err->remedy, sizeof(err->remedy), remedy, args);
    va_end(args);
    return false;
}

char *error_text(const struct error *err)
{
    return xasprintf("%s%s%s", err->cause, err->remedy[0] ? "; " : "", err->remedy);
}
