#include "symbols/elf/demanglers/libiberty.h"

#include <pthread.h>
#include <setjmp.h>
#include <string.h>

/* libiberty's general header, which this one includes, clashes with base/alloc.h. */
#define LIBIBERTY_H
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#else
#include <ansidecl.h>
#include <demangle.h>
#endif

enum {
    OUTPUT_LIMIT = 256 << 10, /* back-references can make the output exponential */
    SHORT_NAME = 1000,        /* libiberty refuses longer ones unless its guard is off */
    STACK_PER_BYTE = 1024,
    STACK_BASE = 8 << 20,
};

/* The D demangler allocates with these. libiberty's own would bring a second xcalloc along. */
void *xmalloc(size_t size);
void *xrealloc(void *old, size_t size);

void *xmalloc(size_t size)
{
    return xreallocarray(NULL, size, 1);
}

void *xrealloc(void *old, size_t size)
{
    return xreallocarray(old, size, 1);
}

struct demangling {
    const char *name;
    int options;
    struct buffer out;
    bool done;
    jmp_buf too_long;
};

static void add_piece(const char *piece, size_t size, void *context)
{
    struct demangling *work = context;
    buffer_add(&work->out, piece, size);
    if (work->out.size > OUTPUT_LIMIT) {
        buffer_add_text(&work->out, "...");
        longjmp(work->too_long, 1);
    }
}

static void *run_demanglers(void *context)
{
    struct demangling *work = context;
    if (setjmp(work->too_long)) {
        work->done = true;
        return NULL;
    }
    /* Rust first: its older mangling is also valid C++, with a hash left at the end. */
    work->done = rust_demangle_callback(work->name, DMGL_NO_OPTS, add_piece, work);
    if (!work->done) {
        buffer_truncate(&work->out, 0);
        work->done = cplus_demangle_v3_callback(work->name, work->options, add_piece, work);
    }
    return NULL;
}

/* The demangler's use of the stack grows with the name. */
static void run_on_large_stack(struct demangling *work)
{
    pthread_attr_t attributes;
    pthread_t thread;
    work->options |= DMGL_NO_RECURSE_LIMIT;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BASE + strlen(work->name) * STACK_PER_BYTE);
    if (pthread_create(&thread, &attributes, run_demanglers, work) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

struct buffer libiberty_demangle(const char *name, bool parameters)
{
    struct demangling work = {.name = name,
                              .options = parameters ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP
                                                    : DMGL_NO_OPTS};
    if (strlen(name) <= SHORT_NAME)
        run_demanglers(&work);
    else
        run_on_large_stack(&work);
    if (work.done && work.out.size)
        return work.out;
    buffer_free(&work.out);
    return (struct buffer){0};
}

char *libiberty_demangle_d(const char *name)
{
    return strlen(name) <= SHORT_NAME ? dlang_demangle(name, DMGL_NO_OPTS) : NULL;
}
