#include "symbols/runtimes/cpython/python_history.h"

enum verdict {
    UNDECIDED,
    ALLOWED,
    NOT_ALLOWED,
};

static uint64_t key_of(uint64_t number, const struct python_code *code)
{
    return hash_number(number) ^ code->identity ^ code->address;
}

void python_history_clear(struct python_history *history)
{
    map_free(&history->by_frame);
    vec_free(&history->calls);
    map_free(&history->callees);
    map_free(&history->pairs);
}

static uint64_t find_or_add(struct python_history *history, const struct python_frame *frame)
{
    const uint64_t key = key_of(frame->address, frame->code);
    if (!map_get(&history->by_frame, key)) {
        vec_push(&history->calls, (struct python_call){0});
        map_put(&history->by_frame, key, history->calls.count);
    }
    return map_get(&history->by_frame, key);
}

void python_history_add(struct python_history *history, struct python_chain *chain, uint64_t now_ns)
{
    if (history->calls.count + history->pairs.count > PYTHON_MAX_CALLS)
        python_history_clear(history);
    if (chain->count && !chain->is_whole)
        chain->frames[chain->count - 1].since_ns = now_ns;
    bool unchanged = true;
    for (size_t i = chain->count - (chain->count && !chain->is_whole); i-- > 0;) {
        struct python_frame *frame = &chain->frames[i];
        const struct python_frame *caller = i + 1 < chain->count ? frame + 1 : NULL;
        const uint64_t index = find_or_add(history, frame);
        struct python_call *call = &history->calls.items[index - 1];
        unchanged &=
            caller ? map_get(&history->callees, caller->address) == index : call->since_ns != 0;
        frame->since_ns = unchanged ? call->since_ns : now_ns;
        *call = (struct python_call){caller ? caller->address : 0, caller ? caller->code : NULL,
                                     frame->is_entry, frame->since_ns};
        if (caller)
            map_put(&history->callees, caller->address, index);
        if (caller && !frame->is_entry)
            map_put(&history->pairs, key_of(caller->code->identity, frame->code), ALLOWED);
    }
    if (chain->count)
        map_remove(&history->callees, chain->frames[0].address);
}

const struct python_call *python_history_find(const struct python_history *history,
                                              uint64_t address, const struct python_code *code)
{
    const uint64_t index = map_get(&history->by_frame, key_of(address, code));
    return index ? &history->calls.items[index - 1] : NULL;
}

bool python_history_allows(struct python_history *history, struct python_codes *codes,
                           const struct python_code *caller, const struct python_code *callee)
{
    const uint64_t key = key_of(caller->identity, callee);
    if (map_get(&history->pairs, key) == UNDECIDED)
        map_put(&history->pairs, key,
                python_code_mentions(codes, caller, callee) ? ALLOWED : NOT_ALLOWED);
    return map_get(&history->pairs, key) == ALLOWED;
}
