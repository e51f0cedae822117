#include "model/diagnose/wait_graph/queue_side.h"

#include <ctype.h>
#include <strings.h>

#include "model/query/function_names.h"
#include "model/query/stacks.h"

static const struct {
    enum queue_side side;
    const char *const *words;
} vocabulary[] = {
    {SIDE_TAKES,
     NAMES("get", "pop", "take", "dequeue", "recv", "receive", "next", "consume", "consumer",
           "worker", "idle", "remove", "read", "fetch", "not_empty", "nonempty", "items")},
    {SIDE_PUTS, NAMES("put", "push", "enqueue", "send", "submit", "offer", "add", "insert",
                      "append", "emit", "publish", "write", "produce", "producer", "not_full",
                      "notfull", "space", "room", "slots", "free")},
};

/* Words are parted by anything but a letter, or by a capital. */
static bool has_word(const char *name, const char *word)
{
    for (const char *at = name; (at = strcasestr(at, word)); at++)
        if ((at == name || !isalpha((unsigned char)at[-1]) || isupper((unsigned char)*at)) &&
            !islower((unsigned char)at[strlen(word)]))
            return true;
    return false;
}

static enum queue_side side_of_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(vocabulary); i++)
        for (const char *const *word = vocabulary[i].words; *word; word++)
            if (has_word(name, *word))
                return vocabulary[i].side;
    return SIDE_UNKNOWN;
}

enum queue_side queue_side_of(const struct snapshot *snapshot, uint32_t stack, const char *object)
{
    const struct function *frames[STACK_MAX_DEPTH];
    enum queue_side side = SIDE_UNKNOWN;
    struct buffer name = {0};
    for (size_t i = stack_frames(snapshot, stack, frames); !side && i-- > 0;) {
        if (frames[i]->origin != ORIGIN_PROGRAM)
            continue;
        buffer_truncate(&name, 0);
        name_add_plain(&name, frames[i]->name);
        const char *method = strrchr(buffer_text(&name), ':');
        side = side_of_name(method ? method : buffer_text(&name));
    }
    buffer_free(&name);
    return side ? side : side_of_name(object);
}
