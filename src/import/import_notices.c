#include "import/import_notices.h"

static void tell_of_file(struct notices *notices, const struct perf_omissions *omitted)
{
    if (omitted->state == SOURCE_CUT_SHORT)
        notices_set(notices, "recording",
                    "the file is cut short; showing what came before, without the build-ids and "
                    "names that perf writes last");
    if (omitted->state == SOURCE_DAMAGED)
        notices_set(notices, "recording", "the file is damaged; showing what came before");
    if (omitted->malformed)
        notices_printf(notices, "malformed",
                       "malformed records were skipped (%ju); the file may be damaged",
                       (uintmax_t)omitted->malformed);
    if (omitted->unknown)
        notices_printf(notices, "skipped",
                       "records of unknown types were skipped (%ju); a newer perftop may read them",
                       (uintmax_t)omitted->unknown);
    if (omitted->late)
        notices_printf(notices, "order",
                       "records came out of time order (%ju); their samples count at a later time",
                       (uintmax_t)omitted->late);
    if (omitted->hardware_trace)
        notices_set(notices, "trace",
                    "the file's hardware trace is not decoded; perf inject --itrace turns it into "
                    "samples");
    if (omitted->counter_values)
        notices_set(notices, "stat",
                    "the counts that perf stat record saves are not read; use perf stat report");
}

static void tell_of_events(struct notices *notices, const struct file_events *events)
{
    if (events->left_out)
        notices_printf(notices, "events",
                       "%zu of the file's events are left out; record at most %d at a time",
                       events->left_out, IMPORT_MAX_SAMPLED - 1);
    if (events->has_branches)
        notices_set(notices, "branches",
                    "the file's branch records are not used; for callers, record with "
                    "--call-graph fp or dwarf");
    if (events->has_thread_times)
        notices_set(notices, "wake-ups",
                    "the file does not say when threads were woken; their queueing after that "
                    "counts as blocked time");
}

void import_notices_update(struct notices *notices, const struct perf_file *file,
                           const struct file_events *events, const struct import_findings *findings)
{
    tell_of_file(notices, perf_file_omissions(file));
    tell_of_events(notices, events);
    if (findings->lost)
        notices_printf(notices, "lost",
                       "perf lost records (%ju), so totals are too low; record with a larger -m "
                       "or a lower -F",
                       (uintmax_t)findings->lost);
    if (findings->throttled)
        notices_set(notices, "throttled",
                    "the kernel throttled the sampling, so totals are too low and shares may be "
                    "skewed; record with a lower -F or a larger -c");
    if (findings->unfollowed)
        notices_printf(notices, "unfollowed",
                       "perf did not sample new threads and processes (%ju), so their work is "
                       "missing; record without -i, -t, --per-thread or :S",
                       (uintmax_t)findings->unfollowed);
    if (findings->idle_samples)
        notices_set(
            notices, "idle-samples",
            "the samples include idle CPUs; choose a thread or a process to leave them out");
    if (findings->foreign_stacks)
        notices_printf(notices, "foreign-stacks",
                       "copies of %.32s stacks cannot be unwound on this machine; convert the file "
                       "on one of that kind, with --record",
                       perf_file_header(file)->architecture);
    if (findings->unverified)
        notices_printf(notices, "symfs",
                       "the file has no build-id for %.512s, so the copy under --symfs may be of "
                       "another build; record with --buildid-mmap",
                       findings->unverified);
    else
        notices_set(notices, "symfs", NULL);
    if (findings->refused)
        notices_printf(
            notices, "mismatch",
            "the copy of %.512s under --symfs does not fit the recorded addresses, so it "
            "was given up, and any names from it are wrong; put the build that ran there",
            findings->refused);
    if (findings->ended && !findings->samples)
        notices_set(notices, "no-samples", "the file holds no samples; record for longer");
}
