/* A thread that is kept from running: by a queue for the CPU, a lock or a device. */
#include "model/diagnose/rules/rules.h"
#include "model/query/function_names.h"

static const char *remedy_for(const struct thread_wait *wait)
{
    if (wait->site->in_script)
        return "move this call off the event loop, or use its asynchronous form";
    switch (wait->row.reason) {
    case REASON_FUTEX:
    case REASON_FILE_LOCK:
        return "hold the lock for less time, or take it less often";
    case REASON_DISK:
        return "do less I/O here, batch it, or move it to another thread";
    case REASON_SLEEP:
        return "if it sleeps in order to poll, wait for the event instead";
    default:
        return "wait here less often, or do other work meanwhile";
    }
}

bool read_runqueue(const struct subject_figures *evidence, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(evidence->runqueue - evidence->perftop_cpu >= LEAST_WAITING) ||
        evidence->stalled > evidence->runqueue)
        return false;
    buffer_add_text(out, " waits for a CPU ");
    phrase_share(out, evidence, evidence->runqueue);
    finding->weight = evidence->runqueue;
    const bool others = evidence->others_cpu >= evidence->runqueue / 2;
    if (others)
        buffer_printf(out, ", while other work takes %.1f CPUs of those that it may use",
                      evidence->others_cpu / 100);
    buffer_add_text(&finding->next, others
                                        ? "move that work or this (taskset); top shows whose it is"
                                        : "give it more CPUs, or run fewer threads at once");
    return true;
}

bool read_blocked(const struct subject_figures *evidence, struct finding *finding)
{
    struct buffer *out = &finding->text;
    if (!(evidence->stalled >= LEAST_WAITING))
        return false;
    buffer_printf(out, " is blocked %s", evidence->stall_estimated ? "about " : "");
    phrase_share(out, evidence, evidence->stalled);
    const struct wait_site *site = evidence->stall->site;
    if (wait_site_name(site)) {
        buffer_add_text(out, " in ");
        name_add_plain(out, wait_site_name(site));
    }
    buffer_add_text(out, " (");
    name_add_plain(out, site->frame_count && site->call_is_word
                            ? site->call
                            : wait_reason_name(evidence->stall->row.reason));
    buffer_add_text(out, ")");
    if (evidence->stall->convoy)
        buffer_printf(out, ", where %u threads take turns", evidence->stall->convoy);
    else if (site->in_script && evidence->thread->tid == evidence->thread->pid)
        buffer_add_text(out, ", which stalls its event loop");
    finding->weight = evidence->stalled;
    finding->function = site->frame_count ? site->frames[0] : NULL;
    buffer_add_text(&finding->next, remedy_for(evidence->stall));
    return true;
}
