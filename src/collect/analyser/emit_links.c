#include "collect/analyser/emit_links.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "target/proc.h"

#define FUTEX_SPREAD UINT64_C(8) /* between the words of one condition or rwlock */

enum {
    OBJECT_NAME_SIZE = 256,
    OBJECT_NAMES_MOST = 4096, /* later objects go without a name */
};

static uint32_t other_stack(struct emitted_symbols *emitted, const struct thread_places *places,
                            const struct queue_link *link, enum wait_reason *reason)
{
    if (link->waker) {
        const struct code_function *frames[STACK_MAX_FRAMES];
        const size_t count = symbolizer_unwind(emitted->symbolizer, link->waker, frames);
        size_t first = 0;
        while (first < count && frames[first]->module->kernel)
            first++;
        return first < count ? emit_stack(emitted, frames + first, count - first) : 0;
    }
    if (*reason == REASON_NONE)
        return (uint32_t)map_get(&places->running, link->other);
    const uint64_t place = link->other_placed ? map_get(&places->blocked, link->other) : 0;
    *reason = place ? (uint32_t)place : *reason;
    return (uint32_t)(place >> 32);
}

/* A struct or an array may hold several futexes. Only the first that is met goes by its name alone.
 */
static bool is_first_futex(struct thread_places *places, const struct queue_link *link,
                           const struct data_object *variable)
{
    const uint64_t key = map_pair((uint32_t)link->pid, variable->id);
    if (!map_get(&places->objects, key) && places->objects.count < OBJECT_NAMES_MOST)
        map_put(&places->objects, key, link->address);
    return link->address + FUTEX_SPREAD - map_get(&places->objects, key) <= 2 * FUTEX_SPREAD;
}

void thread_places_update(struct thread_places *places, const struct thread_record *thread)
{
    const uint32_t tid = (uint32_t)thread->tid;
    if (!thread->exited) {
        map_put(&places->ids, tid, thread->id);
        map_put(&places->tids, thread->id, tid);
        return;
    }
    if (map_get(&places->ids, tid) == thread->id)
        map_remove(&places->ids, tid);
    map_remove(&places->tids, thread->id);
    map_remove(&places->blocked, thread->id);
    map_remove(&places->running, thread->id);
}

/* A runtime parks each thread on a futex of its own, and only its memory tells the lock. The link
 * borrows the name in `holder`. */
static void follow_runtime_lock(struct symbolizer *symbolizer, const struct thread_places *places,
                                struct queue_link *link, struct proc_stat *holder)
{
    struct runtime_lock lock;
    const pid_t tid = (pid_t)map_get(&places->tids, link->record.thread);
    if (!tid || !symbolizer_awaited_lock(symbolizer, link->pid, tid, &lock))
        return;
    link->address = lock.address;
    link->record.kind = LINK_LOCK;
    link->other = (uint32_t)map_get(&places->ids, (uint32_t)lock.holder);
    if (!link->other || !proc_thread_stat(link->pid, lock.holder, holder))
        return;
    link->record.other_tid = lock.holder;
    link->record.other_name = holder->name;
    link->other_placed = holder->state != 'R';
    link->record.other_reason = link->other_placed ? REASON_UNKNOWN : REASON_NONE;
}

void emit_link(struct emitted_symbols *emitted, struct thread_places *places,
               const struct queue_link *seen)
{
    struct queue_link followed = *seen;
    const struct queue_link *link = &followed;
    struct proc_stat holder;
    if (seen->record.kind == LINK_FUTEX)
        follow_runtime_lock(emitted->symbolizer, places, &followed, &holder);
    struct record record = {.type = RECORD_LINK, .link = link->record};
    struct link_record *out = &record.link;
    char text[OBJECT_NAME_SIZE];
    if (link->address) {
        const struct data_object *object =
            symbolizer_locate_data(emitted->symbolizer, link->pid, link->address);
        out->object = text;
        if (object->kind != DATA_GLOBAL)
            snprintf(text, sizeof(text), "0x%" PRIx64, link->address);
        else if (out->kind == LINK_FUTEX && !is_first_futex(places, link, object))
            snprintf(text, sizeof(text), "%s at 0x%" PRIx64, object->name,
                     link->address & ~(FUTEX_SPREAD - 1));
        else
            out->object = object->name;
    }
    const uint64_t name = hash_bytes(out->object, strlen(out->object));
    if (places->objects.count < OBJECT_NAMES_MOST)
        map_put(&places->objects, name, 1);
    out->object = map_get(&places->objects, name) ? out->object : "";
    out->stack = link->placed ? (uint32_t)(map_get(&places->blocked, out->thread) >> 32) : 0;
    out->other_stack = other_stack(emitted, places, link, &out->other_reason);
    emitted->sink.take(emitted->sink.context, &record);
}

void emit_wait_end(const struct emitted_symbols *emitted, const struct thread_places *places,
                   struct record record)
{
    const uint64_t place = map_get(&places->blocked, record.wait_end.thread);
    record.wait_end.stack = (uint32_t)(place >> 32);
    record.wait_end.reason = (uint32_t)place;
    if (place)
        emitted->sink.take(emitted->sink.context, &record);
}

void thread_places_free(struct thread_places *places)
{
    map_free(&places->blocked);
    map_free(&places->running);
    map_free(&places->ids);
    map_free(&places->tids);
    map_free(&places->objects);
}
