#include "model/diagnose/name_words.h"

#include <ctype.h>
#include <strings.h>

#include "model/query/function_names.h"

bool name_has_word(const char *name, const char *const *words)
{
    for (; *words; words++)
        for (const char *at = name; (at = strcasestr(at, *words)); at++)
            if ((at == name || !isalpha((unsigned char)at[-1]) || isupper((unsigned char)*at)) &&
                !islower((unsigned char)at[strlen(*words)]))
                return true;
    return false;
}

bool function_has_word(const struct function *function, const char *const *words)
{
    if (!function || function->origin != ORIGIN_PROGRAM)
        return false;
    struct buffer name = {0};
    name_add_plain(&name, function->name);
    const char *method = strrchr(buffer_text(&name), ':');
    const bool found = name_has_word(method ? method : buffer_text(&name), words);
    buffer_free(&name);
    return found;
}

bool site_has_word(const struct wait_site *site, const char *const *words)
{
    for (size_t i = 0; i < site->frame_count; i++)
        if (function_has_word(site->frames[i], words))
            return true;
    return false;
}
