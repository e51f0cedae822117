#include "model/diagnose/wait_graph/wait_links.h"

#include "model/storage/sample_scan.h"

static struct wait_link unpack(const struct sample_scan *scan, const struct map *by_tid,
                               const struct snapshot_thread *thread)
{
    const struct bucket_key *key = &scan->bucket->key;
    struct link_subject subject;
    memcpy(&subject, &key->subject, sizeof(subject));
    return (struct wait_link){
        .thread = thread,
        .stack = key->stack,
        .kind = subject.kind,
        .object = dictionary_label(scan->dictionary, subject.object),
        .other_tid = (int32_t)(uint32_t)key->address,
        .other_name = dictionary_label(scan->dictionary, key->source),
        .other = map_get_pointer(by_tid, (uint32_t)key->address),
        .other_stack = (uint32_t)(key->address >> 32),
        .other_reason = subject.other_reason,
    };
}

static void find_wakers(struct wait_links *links)
{
    vec_each (link, &links->all) {
        const uint64_t key = map_pair(link->thread->id, link->stack);
        const struct wait_link *best = map_get_pointer(&links->wakers, key);
        if (link->kind == LINK_WAKE && link->other_tid && (!best || link->count > best->count))
            map_put_pointer(&links->wakers, key, link);
    }
}

struct wait_links wait_links_of(const struct snapshot *snapshot, enum window window)
{
    struct wait_links links = {0};
    struct map by_tid = {0};
    struct map index = {0};
    const struct query query = {.window = window};
    struct sample_scan scan = scan_kind(snapshot, &query, BUCKET_LINK);
    while (scan_next(&scan)) {
        const struct bucket_key *key = &scan.bucket->key;
        const ptrdiff_t thread = snapshot_find_thread(snapshot, key->thread);
        if (thread < 0)
            continue;
        for (size_t i = by_tid.count ? snapshot->thread_count : 0; i < snapshot->thread_count; i++)
            if (snapshot->threads[i].tid)
                map_put_pointer(&by_tid, (uint32_t)snapshot->threads[i].tid,
                                (void *)&snapshot->threads[i]);
        struct wait_link *link =
            vec_find_or_add(&links.all, &index, hash_bytes(key, sizeof(*key)),
                            unpack(&scan, &by_tid, &snapshot->threads[thread]));
        link->ns += scan.weight;
        link->count += scan.count;
    }
    map_free(&by_tid);
    map_free(&index);
    find_wakers(&links);
    return links;
}

void wait_links_free(struct wait_links *links)
{
    vec_free(&links->all);
    map_free(&links->wakers);
}

const struct wait_link *wait_links_waker(const struct wait_links *links,
                                         const struct snapshot_thread *thread, uint32_t stack)
{
    return map_get_pointer(&links->wakers, map_pair(thread->id, stack));
}

uint64_t wait_link_object_key(const struct wait_link *link)
{
    return hash_text(link->object) ^ (link->object[0] == '/' ? 0 : (uint32_t)link->thread->pid);
}

double wait_links_ns_on(const struct wait_links *links, uint32_t thread, uint64_t object)
{
    double ns = 0;
    vec_each (link, &links->all)
        if (link->thread->id == thread && wait_link_object_key(link) == object)
            ns += link->ns;
    return ns;
}

struct map waits_ended_by_thread(const struct snapshot *snapshot, enum window window)
{
    struct map ended = {0};
    const struct query query = {.window = window};
    struct sample_scan scan = scan_kind(snapshot, &query, BUCKET_WAIT_END);
    while (scan_next(&scan)) {
        const uint32_t thread = scan.bucket->key.thread;
        if (scan.count >= 0.5)
            map_put(&ended, thread, map_get(&ended, thread) + (uint64_t)round(scan.count));
    }
    return ended;
}
