#include "model/query/function_names.h"

#include <string.h>

#include "base/runtimes/runtime.h"
#include "base/text/text.h"
#include "model/storage/snapshot_storage.h"

const char *function_label(const struct snapshot *snapshot, const struct function *function)
{
    return dictionary_function_label(function, storage_of(snapshot)->function_count);
}

/* Where the text in angle brackets starts, or NULL. */
static const char *find_qualifier(const char *name)
{
    const char *impl = strstr(name, "<impl ");
    if (impl && impl == strchr(name, '<'))
        return impl + strlen("<impl ");
    return *name == '<' ? name + 1 : NULL;
}

static void drop_trait(struct buffer *name)
{
    const char *type = find_qualifier(buffer_text(name));
    const char *type_end = NULL;
    const char *at = type;
    for (size_t depth = 0; at && *at; at++) {
        const bool closes = *at == '>' && at[-1] != '-';
        if (closes && !depth)
            break;
        depth = depth + (*at == '<') - closes;
        if (!depth && !type_end && text_starts_with(at, " as "))
            type_end = at;
        else if (!depth && !type_end && text_starts_with(at, " for "))
            type = at + strlen(" for ");
    }
    if (!at || !text_starts_with(at, ">::") || (type_end && type_end < type))
        return;
    struct buffer plain = {0};
    buffer_add(&plain, type, (size_t)((type_end ? type_end : at) - type));
    buffer_add_text(&plain, at + 1);
    buffer_free(name);
    *name = plain;
}

void name_simplify(struct buffer *name)
{
    const char *script = runtime_past_tier(buffer_text(name));
    if (script == buffer_text(name)) {
        drop_trait(name);
        return;
    }
    const char *path = strstr(script, " /");
    struct buffer plain = {0};
    buffer_add(&plain, script, path ? (size_t)(path - script) + 1 : strlen(script));
    buffer_add_text(&plain, path ? text_base_name(path) : "");
    buffer_free(name);
    *name = plain;
}

void name_add_plain(struct buffer *out, const char *full_name)
{
    struct buffer typed = {0};
    buffer_add_text(&typed, full_name);
    name_simplify(&typed);
    const char *name = buffer_text(&typed);
    struct buffer plain = {0};
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        /* After a separator, brackets are a part of the name: "f.<locals>.g", "main.(*T).Run". */
        const bool nests = at > name && !strchr(":.", at[-1]) && !strstr(name, "operator");
        if (strchr("<(", *at) && (depth || nests))
            depth++;
        else if (depth)
            depth -= strchr(">)", *at) != NULL;
        else
            buffer_add(&plain, at, 1);
    }
    const char *rest = buffer_text(&plain);
    while (strlen(rest) > NAME_PLAIN_CHARACTERS && strstr(rest, "::"))
        rest = strstr(rest, "::") + 2;
    char cut[NAME_PLAIN_CHARACTERS + 1];
    text_copy(cut, sizeof(cut), rest);
    text_add_printable(out, cut);
    buffer_free(&plain);
    buffer_free(&typed);
}
