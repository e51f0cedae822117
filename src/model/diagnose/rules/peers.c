/* A thread that waits for another process: for a server's reply, or for a pipe's other end. */
#include "base/text/fd_kind.h"
#include "model/diagnose/name_words.h"
#include "model/diagnose/rules/rules.h"
#include "model/diagnose/wait_graph/waiters.h"
#include "model/storage/sample_scan.h"

#define LEAST_REPLIES 3
#define LEAST_REPLIES_PER_S 1.2 /* rarer wakes may be timeouts */
#define BUSY_PERCENT 50

/* A pair of sockets has no server. A target that hands one end to a helper is its client, unless
 * its names say otherwise. */
static bool awaits_reply(const struct inquiry *inquiry, const struct wait_link *link)
{
    if (link->kind != LINK_INPUT || !link->other || fd_kind_of(link->object) != FD_UNNAMED_SOCKET)
        return link->kind == LINK_REPLY;
    return link->thread->pid == inquiry->main_thread->pid &&
           !site_has_word(site_at(inquiry, link->stack),
                          NAMES("serve", "server", "listen", "listener", "idle", "next"));
}

static uint64_t by_peer(const struct inquiry *inquiry, const struct wait_link *link)
{
    const bool pipe = fd_kind_of(link->object) == FD_UNNAMED_PIPE;
    /* A server that waits for its clients is idle, and pipes within the target make a pipeline. */
    const bool counts = awaits_reply(inquiry, link) || (link->kind == LINK_OUTPUT && !pipe) ||
                        (pipe && link->other_tid && !link->other);
    return counts && site_at(inquiry, link->stack)->nature != NATURE_HOUSEKEEPING
               ? hash_text(link->object) ^ link->kind ^
                     (pipe ? hash_number((uint32_t)link->other_tid) : 0)
               : 0;
}

/* A connection that is open and silent, or a pipe from a sleeping writer, holds nothing up. */
static bool holds_up(const struct inquiry *inquiry, const struct waiters *waiters)
{
    const struct wait_link *first = waiters->first;
    struct map ended = waits_ended_by_thread(inquiry->snapshot, inquiry->window);
    const bool answered = (double)map_get(&ended, first->thread->id) >=
                          fmax(LEAST_REPLIES, LEAST_REPLIES_PER_S * inquiry->judged->seconds);
    map_free(&ended);
    const bool peer_works = waiters->other && (waiters->activity.reason == REASON_NONE ||
                                               waiters->activity.reason == REASON_DISK);
    return first->kind == LINK_OUTPUT || peer_works || (awaits_reply(inquiry, first) && answered);
}

static void explain_peer(const struct inquiry *inquiry, const struct waiters *waiters,
                         struct findings *findings)
{
    if (!holds_up(inquiry, waiters))
        return;
    const struct wait_link *first = waiters->first;
    const struct wait_link *peer = waiters->other;
    const bool inside = peer && peer->other;
    /* Beside threads that work, the one that waits may be no more than a listener. */
    const bool aside = !inside && inquiry->whole->cpu >= BUSY_PERCENT;
    struct finding *finding = findings_add(findings, inside ? NULL : first->thread,
                                           aside ? waiters->percent / 2 : waiters->weight);
    struct buffer *out = &finding->text;
    phrase_waiters(out, inquiry->snapshot, first->thread, waiters->count);
    buffer_add_text(out, " for ");
    if (peer)
        phrase_other(out, inquiry->snapshot, peer);
    else
        buffer_add_text(out, "the other end");
    buffer_add_text(out, awaits_reply(inquiry, first) ? " to answer on "
                         : first->kind == LINK_OUTPUT ? " to read from "
                                                      : " to write to ");
    if (fd_kind_of(first->object) != FD_OTHER)
        buffer_add_text(out, "a ");
    phrase_object(out, first->object);
    phrase_waiting(out, inquiry, waiters);
    if (peer) {
        struct buffer lead = {0};
        buffer_add_text(&lead, "; meanwhile ");
        phrase_other(&lead, inquiry->snapshot, peer);
        buffer_add_text(&lead, " mostly");
        phrase_activity(out, buffer_text(&lead), waiters->activity);
        buffer_free(&lead);
    }
    finding->function = inside && waiters->activity.function
                            ? waiters->activity.function
                            : wait_function(inquiry->snapshot, first->stack);
    if (peer && !inside)
        buffer_printf(&finding->next, "look at that process: perftop -p %d", peer->other_tid);
    else
        buffer_add_text(&finding->next, "speed up the other end, or do other work meanwhile");
    if (!peer)
        buffer_add_text(&finding->unseen,
                        "no other process that can be seen from here has that end");
}

void find_peers(const struct inquiry *inquiry, struct findings *findings)
{
    waiters_each(inquiry, by_peer, explain_peer, findings);
}
