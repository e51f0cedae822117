#include "symbols/elf/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text/text.h"
#include "symbols/elf/demanglers/libiberty.h"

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

static char *demangle_as(const char *name, bool parameters)
{
    const enum language language = mangled_language(name);
    if (language == LANGUAGE_OCAML)
        return demangle_ocaml(name);
    if (language == LANGUAGE_FORTRAN)
        return demangle_fortran(name);
    /* GCC gives a coroutine's body a parameter of its own, with a dot in the type's name. */
    if (strstr(name, ".Frame."))
        parameters = false;
    if (text_starts_with(name, "_D")) {
        char *plain = libiberty_demangle_d(name);
        return plain ? plain : xstrdup(name);
    }
    if (!text_starts_with(name, "_Z") && !text_starts_with(name, "_R"))
        return xstrdup(name);
    /* With parameters, suffixes such as ".isra.0" would be spelled out. */
    char *stem = xstrndup(name, parameters ? strcspn(name, ".") : strlen(name));
    struct buffer plain = libiberty_demangle(stem, parameters);
    free(stem);
    if (!plain.size)
        return xstrdup(name);
    add_parts(&plain, name);
    return buffer_take(&plain);
}

char *demangle(const char *name)
{
    return demangle_as(name, false);
}

char *demangle_with_parameters(const char *name)
{
    return demangle_as(name, true);
}
