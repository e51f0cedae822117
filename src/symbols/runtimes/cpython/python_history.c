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
    map_free(&history->pairs);
}

void python_history_add(struct python_history *history, const struct python_chain *chain)
{
    if (history->calls.count + history->pairs.count > PYTHON_MAX_CALLS)
        python_history_clear(history);
    for (size_t i = 0; i + !chain->is_whole < chain->count; i++) {
        const struct python_frame *frame = &chain->frames[i];
        const struct python_frame *caller = i + 1 < chain->count ? frame + 1 : NULL;
        const uint64_t key = key_of(frame->address, frame->code);
        uint64_t index = map_get(&history->by_frame, key);
        if (!index) {
            vec_push(&history->calls, (struct python_call){0});
            index = history->calls.count;
            map_put(&history->by_frame, key, index);
        }
        history->calls.items[index - 1] = (struct python_call){
            caller ? caller->address : 0, caller ? caller->code : NULL, frame->is_entry};
        if (caller && !frame->is_entry)
            map_put(&history->pairs, key_of(caller->code->identity, frame->code), ALLOWED);
    }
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
