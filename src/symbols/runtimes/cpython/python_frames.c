#include "symbols/runtimes/cpython/python_frames.h"

enum {
    MAX_INTERPRETERS = 64,
    TRIES = 3,
    REFERENCE_TAG = 1, /* 3.14 marks a reference that is not counted in its lowest bit */
};

void python_frames_free(struct python_frames *frames)
{
    vec_free(&frames->threads);
    map_free(&frames->states);
}

static void list_threads(struct python_frames *frames)
{
    const struct python_layout *layout = frames->codes->layout;
    struct remote_memory *memory = frames->codes->memory;
    frames->threads.count = 0;
    uint64_t interpreter = remote_word(memory, layout->runtime + layout->first_interpreter);
    for (int i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
        uint64_t state = remote_word(memory, interpreter + layout->interpreter.first_thread);
        uint8_t bytes[PYTHON_STRUCT_SIZE] = {0};
        while (frames->threads.count < PYTHON_MAX_THREADS &&
               remote_read_some(memory, state, bytes, sizeof(bytes))) {
            vec_push(&frames->threads,
                     (struct python_thread){state, python_word(bytes, layout->thread.pthread)});
            state = python_word(bytes, layout->thread.next);
        }
        interpreter = remote_word(memory, interpreter + layout->interpreter.next);
    }
}

static uint64_t top_frame(struct python_frames *frames, uint64_t state)
{
    const struct python_layout *layout = frames->codes->layout;
    struct remote_memory *memory = frames->codes->memory;
    const uint64_t top = state ? remote_word(memory, state + layout->thread.frame) : 0;
    return top && layout->thread.through_cframe
               ? remote_word(memory, top + layout->thread.in_cframe)
               : top;
}

/* Old versions keep no thread id, and a container's differ from ours. But glibc and musl put a
 * thread's pthread_t just above its stack. The first thread's stack lies above them all. */
static uint64_t find_state(struct python_frames *frames, uint64_t stack_pointer)
{
    uint64_t nearest = UINT64_MAX;
    vec_each (thread, &frames->threads)
        if (thread->pthread > stack_pointer && thread->pthread < nearest)
            nearest = thread->pthread;
    if (nearest == UINT64_MAX && frames->threads.count)
        nearest = frames->threads.items[frames->threads.count - 1].pthread;
    /* A thread has a state in each interpreter that it has entered. */
    vec_each (thread, &frames->threads)
        if (thread->pthread == nearest && top_frame(frames, thread->state))
            return thread->state;
    return 0;
}

static const uint8_t *frame_bytes(struct python_frames *frames, uint64_t address)
{
    const struct python_layout *layout = frames->codes->layout;
    const uint64_t end = address + layout->frame.size;
    if (!address || address % sizeof(uint64_t) || address > INT64_MAX)
        return NULL;
    if (address < frames->window_start || end > frames->window_start + frames->window_size) {
        frames->window_start =
            python_inlines_calls(layout) ? address / PYTHON_PAGE * PYTHON_PAGE : address;
        frames->window_size = remote_read_some(frames->codes->memory, frames->window_start,
                                               frames->window, end - frames->window_start);
    }
    return end <= frames->window_start + frames->window_size
               ? frames->window + (address - frames->window_start)
               : NULL;
}

static bool is_entry_marker(const struct python_layout *layout, const uint8_t *bytes)
{
    return layout->frame.owner && bytes[layout->frame.owner] >= layout->frame.first_entry_owner;
}

static bool decode_frame(struct python_frames *frames, uint64_t address, const uint8_t *bytes,
                         struct python_frame *frame)
{
    const struct python_layout *layout = frames->codes->layout;
    *frame = (struct python_frame){
        .address = address,
        .code = python_code_at(frames->codes,
                               python_word(bytes, layout->frame.code) & ~(uint64_t)REFERENCE_TAG),
        .instruction = python_word(bytes, layout->frame.instruction),
        .previous = python_word(bytes, layout->frame.previous),
        .is_entry = !python_inlines_calls(layout) ||
                    (layout->frame.is_entry && bytes[layout->frame.is_entry]),
        .is_running = layout->frame.stack_top && python_int(bytes, layout->frame.stack_top) < 0};
    if (!frame->code)
        return false;
    if (!python_inlines_calls(layout)) {
        const int64_t index = python_int(bytes, layout->frame.instruction);
        frame->instruction = frame->code->bytecode + (uint64_t)(index * (layout->minor - 8));
    }
    if (frame->instruction - frame->code->bytecode >= frame->code->bytecode_size)
        frame->instruction = 0;
    return true;
}

bool python_frame_read(struct python_frames *frames, uint64_t address, struct python_frame *frame)
{
    const uint8_t *bytes = frame_bytes(frames, address);
    return bytes && !is_entry_marker(frames->codes->layout, bytes) &&
           decode_frame(frames, address, bytes, frame);
}

/* Frames that have returned linger above the one that took over from their caller. */
static bool can_be_caller(const struct python_frame *frame)
{
    return frame->code->is_shim ||
           (!frame->is_running && frame->instruction > frame->code->bytecode);
}

static bool follow(struct python_frames *frames, uint64_t address, struct python_chain *chain)
{
    chain->count = 0;
    frames->window_size = 0;
    for (size_t steps = 0; address && steps < PYTHON_MAX_FRAMES; steps++) {
        struct python_frame *callee = chain->count ? &chain->frames[chain->count - 1] : NULL;
        const uint8_t *bytes = frame_bytes(frames, address);
        struct python_frame frame;
        if (bytes && is_entry_marker(frames->codes->layout, bytes)) {
            if (callee)
                callee->is_entry = true;
            address = python_word(bytes, frames->codes->layout->frame.previous);
            continue;
        }
        if (!bytes || !decode_frame(frames, address, bytes, &frame))
            return false;
        if (callee && !callee->is_entry && !can_be_caller(&frame))
            chain->count = 0;
        chain->frames[chain->count++] = frame;
        address = frame.previous;
    }
    chain->is_whole = !address;
    /* A generator that has just yielded has no caller, and was not entered from C either. */
    return chain->count && (address || chain->frames[chain->count - 1].is_entry);
}

void python_chain_read(struct python_frames *frames, pid_t tid, uint64_t stack_pointer,
                       struct python_chain *chain)
{
    uint64_t top = top_frame(frames, tid ? map_get(&frames->states, (uint32_t)tid) : 0);
    uint64_t state = map_get(&frames->states, (uint32_t)tid);
    if (!top) {
        list_threads(frames);
        state = find_state(frames, stack_pointer);
        if (frames->states.count > 2 * (size_t)PYTHON_MAX_THREADS)
            map_free(&frames->states);
        if (state)
            map_put(&frames->states, (uint32_t)tid, state);
    }
    for (int i = 0; state && i < TRIES; i++)
        if (follow(frames, i || !top ? top_frame(frames, state) : top, chain))
            return;
    map_remove(&frames->states, (uint32_t)tid);
    chain->count = 0;
}
