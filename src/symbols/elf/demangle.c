#include "symbols/elf/demangle.h"

#include <ctype.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* libiberty's general header, which this one includes, clashes with base/alloc.h. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

#include "base/buffer.h"
#include "base/text/text.h"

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

/* Older Rust names are C++'s, with a hash as their last part. */
static bool ends_in_rust_hash(const char *name)
{
    enum {
        DIGITS = 16
    };
    for (const char *hash = name; (hash = strstr(hash, "17h")); hash++)
        if (strspn(hash + 3, "0123456789abcdef") == DIGITS && hash[3 + DIGITS] == 'E')
            return true;
    return false;
}

enum language mangled_language(const char *name)
{
    if (text_starts_with(name, "_Z"))
        return ends_in_rust_hash(name) ? LANGUAGE_RUST : LANGUAGE_CPP;
    if (text_starts_with(name, "_R") && name[2] && strchr("CNMXYI", name[2]) &&
        strpbrk(name, "0123456789"))
        return LANGUAGE_RUST;
    if (text_starts_with(name, "caml") && isupper((unsigned char)name[4]) &&
        (strstr(name, "__") || strchr(name, '.')))
        return LANGUAGE_OCAML;
    const char *module_end = strstr(name, "_MOD_");
    if (text_starts_with(name, "__") && islower((unsigned char)name[2]) && module_end &&
        islower((unsigned char)module_end[strlen("_MOD_")]))
        return LANGUAGE_FORTRAN;
    return LANGUAGE_UNKNOWN;
}

/* "camlSums__$2b_84" is Sums.+_84. */
static char *demangle_ocaml(const char *name)
{
    struct buffer plain = {0};
    for (const char *at = name + strlen("caml"); *at; at++) {
        char character = *at;
        if (text_starts_with(at, "__")) {
            character = '.';
            at++;
        } else if (*at == '$' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            character = (char)strtol((const char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        buffer_add(&plain, &character, 1);
    }
    return buffer_take(&plain);
}

/* "__grid_MOD_relax" is grid::relax. */
static char *demangle_fortran(const char *name)
{
    const char *module = name + strlen("__");
    const char *end = strstr(module, "_MOD_");
    return xasprintf("%.*s::%s", (int)(end - module), module, end + strlen("_MOD_"));
}

/* Compilers split these parts off a function, and they run at other times than its body. Other
 * suffixes, such as ".isra.0" and a coroutine's ".actor", mark the body itself. */
static void add_parts(struct buffer *plain, const char *name)
{
    static const char *const parts[] = {"._omp_fn.", ".omp_outlined", ".destroy", ".cleanup",
                                        ".cold"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *part = strstr(name, parts[i]);
        size_t length = strlen(parts[i]);
        if (part && parts[i][length - 1] == '.')
            length += strspn(part + length, "0123456789");
        /* Older Rust names spell "::" as "..". */
        if (part && part[-1] != '.' && (!part[length] || part[length] == '.'))
            buffer_add(plain, part, length);
    }
}

static char *demangle_as(const char *name, int options)
{
    const enum language language = mangled_language(name);
    if (language == LANGUAGE_OCAML)
        return demangle_ocaml(name);
    if (language == LANGUAGE_FORTRAN)
        return demangle_fortran(name);
    /* GCC gives a coroutine's body a parameter of its own, with a dot in the type's name. */
    if (strstr(name, ".Frame."))
        options = DMGL_NO_OPTS;
    const bool is_short = strlen(name) <= SHORT_NAME;
    if (text_starts_with(name, "_D") && is_short) {
        char *plain = dlang_demangle(name, DMGL_NO_OPTS);
        return plain ? plain : xstrdup(name);
    }
    if (!text_starts_with(name, "_Z") && !text_starts_with(name, "_R"))
        return xstrdup(name);
    /* With parameters, suffixes such as ".isra.0" would be spelled out. */
    char *stem = xstrndup(name, options & DMGL_PARAMS ? strcspn(name, ".") : strlen(name));
    struct demangling work = {.name = stem, .options = options};
    if (is_short)
        run_demanglers(&work);
    else
        run_on_large_stack(&work);
    free(stem);
    if (!work.done || !work.out.size) {
        buffer_free(&work.out);
        return xstrdup(name);
    }
    add_parts(&work.out, name);
    return buffer_take(&work.out);
}

char *demangle(const char *name)
{
    return demangle_as(name, DMGL_NO_OPTS);
}

char *demangle_with_parameters(const char *name)
{
    return demangle_as(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
}
