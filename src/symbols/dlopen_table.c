#include "symbols/dlopen_table.h"

#include <dlfcn.h>
#include <string.h>

bool dlopen_table_load(const char *name, const struct dlopen_symbol *functions, size_t count)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; library && i < count; i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address)
            return false;
        memcpy(functions[i].pointer, &address, sizeof(address));
    }
    return library != NULL;
}
