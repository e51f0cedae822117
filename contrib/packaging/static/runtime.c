/* What `make static` adds, so that the program loads no code from the machine that it is copied to,
 * whose C library may be another. */
#include <dlfcn.h>
#include <errno.h>
#include <iconv.h>
#include <nss.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

/* The functions that perftop would load on first need. Those of an absent library are NULL. */
/* clang-format off */
#define EACH_FUNCTION(X) \
    X(cs_open) X(cs_option) X(cs_disasm) X(cs_free) X(cs_close) \
    X(pfm_initialize) X(pfm_terminate) X(pfm_strerror) X(pfm_find_event) \
    X(pfm_get_os_event_encoding) X(pfm_get_pmu_info) X(pfm_get_event_next) \
    X(pfm_get_event_info) X(pfm_get_event_attr_info)
/* clang-format on */
#define DECLARE(name) extern char name __attribute__((weak));
#define ROW(name) {#name, &(name)},

EACH_FUNCTION(DECLARE)

static struct {
    const char *name;
    void *address;
} functions[] = {EACH_FUNCTION(ROW)};

/* The Makefile writes it: the names of common terminals, each with its compiled description as
 * TERMINFO takes it, up to a NULL. */
extern const char *const builtin_terminals[][2];

void *dlopen(const char *file, int mode)
{
    (void)file, (void)mode;
    return functions;
}

void *dlsym(void *restrict handle, const char *restrict name)
{
    (void)handle;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return functions[i].address;
    return NULL;
}

int dlclose(void *handle)
{
    (void)handle;
    return 0;
}

/* glibc would load a converter. */
iconv_t iconv_open(const char *tocode, const char *fromcode)
{
    (void)tocode, (void)fromcode;
    errno = EINVAL;
    return (iconv_t)-1;
}

__attribute__((constructor)) static void use_builtins(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("hosts", "files dns");
    const char *name = getenv("TERM");
    if (!name || access("/usr/share/terminfo", F_OK) == 0 || access("/lib/terminfo", F_OK) == 0)
        return;
    for (size_t i = 0; builtin_terminals[i][0]; i++)
        if (strcmp(builtin_terminals[i][0], name) == 0)
            setenv("TERMINFO", builtin_terminals[i][1], 0);
}
