#include "symbols/elf/demanglers/libiberty.h"

struct buffer libiberty_demangle(const char *name, bool parameters)
{
    (void)name, (void)parameters;
    return (struct buffer){0};
}

char *libiberty_demangle_d(const char *name)
{
    (void)name;
    return NULL;
}
