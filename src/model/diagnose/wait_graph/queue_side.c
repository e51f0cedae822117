#include "model/diagnose/wait_graph/queue_side.h"

#include "base/alloc.h"
#include "model/diagnose/name_words.h"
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

enum queue_side queue_side_of(const struct snapshot *snapshot, uint32_t stack, const char *object)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const size_t depth = stack_frames(snapshot, stack, frames);
    for (size_t frame = depth; frame-- > 0;)
        for (size_t i = 0; i < COUNT_OF(vocabulary); i++)
            if (function_has_word(frames[frame], vocabulary[i].words))
                return vocabulary[i].side;
    for (size_t i = 0; i < COUNT_OF(vocabulary); i++)
        if (name_has_word(object, vocabulary[i].words))
            return vocabulary[i].side;
    return SIDE_UNKNOWN;
}
