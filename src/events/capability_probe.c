#include "events/capability_probe.h"

#include <errno.h>
#include <string.h>

#include "events/names/pmu.h"
#include "events/names/resolve.h"

enum {
    FORMAT_LOST = 1 << 4,
    /* The prober's own work always causes these, so a count of 0 shows a dead counter. */
    CAUSED_BY_PROBE = ANY_IPC_INPUT | KIND_REF_CYCLES | KIND_BRANCHES | KIND_BRANCH_MISSES,
};

#define DOCTOR_REMEDY "perftop --doctor says more"
#define LIST_REMEDY "perftop --list shows the events that open"

static bool is_denial(int error_number)
{
    return error_number == EACCES || error_number == EPERM;
}

static void keep_to_user_mode(struct perf_event_attr *attr)
{
    attr->exclude_kernel = 1;
    attr->exclude_hv = 1;
}

int capabilities_open_part(const struct capabilities *caps, const struct event_part *part)
{
    struct probe_member group[] = {{resolved_event_slots_leader(part), true, false},
                                   {*part, !part->needs_slots, false}};
    group[1].part.attr.pinned &= group[1].leads;
    group[1].leads &= !event_part_split_load_aux(&group[1].part, &group[0].part);
    const size_t skipped = group[1].leads;
    return caps->prober->open(caps->prober->context, group + skipped, COUNT_OF(group) - skipped,
                              caps->per_cpu);
}

bool capabilities_runs(const struct capabilities *caps, const struct probe_member *members,
                       size_t count)
{
    return !count || caps->prober->run(caps->prober->context, members, count) >= PROBE_SILENT;
}

/* Some PMUs, such as Apple's, open an event only if it leaves out the time spent in guests. */
static int open_adapting(const struct capabilities *caps, struct event_part *part)
{
    const int error_number = capabilities_open_part(caps, part);
    if (error_number != EOPNOTSUPP || part->attr.exclude_guest)
        return error_number;
    part->attr.exclude_guest = 1;
    if (capabilities_open_part(caps, part) == 0)
        return 0;
    part->attr.exclude_guest = 0;
    return error_number;
}

static bool is_silent(const struct capabilities *caps, const struct event_part *part)
{
    return caps->prober->run(caps->prober->context, &(struct probe_member){*part, true, false},
                             1) == PROBE_SILENT;
}

/* A generic event on one core PMU, in user mode. False if there is no such PMU. */
static bool core_part(const struct capabilities *caps, const char *name, size_t core,
                      struct event_part *out)
{
    struct resolved_event *resolved = NULL;
    struct error ignored;
    const bool found = event_resolve(caps->machine, name, &resolved, &ignored) == LOOKUP_FOUND &&
                       core < resolved->event.part_count;
    if (found) {
        *out = resolved->event.parts[core];
        keep_to_user_mode(&out->attr);
    }
    resolved_event_free(resolved);
    return found;
}

static enum pmu_health examine_pmu(const struct capabilities *caps)
{
    static const char *const always_counting[] = {"cycles", "instructions"};
    enum pmu_health health = PMU_ABSENT;
    struct event_part part;
    for (size_t i = 0; i < COUNT_OF(always_counting); i++) {
        for (size_t core = 0; core_part(caps, always_counting[i], core, &part); core++) {
            const int error_number = open_adapting(caps, &part);
            if (!error_number && !is_silent(caps, &part))
                return PMU_WORKS;
            if (!error_number)
                health = PMU_DEAD;
            else if (is_denial(error_number))
                health = PMU_FORBIDDEN;
        }
    }
    return health;
}

/* Fills the counters with the first of these that counts. Instructions come last, since Intel has a
 * fixed counter for them, which would be counted as one more. */
static struct counter_census take_census(const struct capabilities *caps, size_t core,
                                         struct event_part *filler)
{
    static const char *const fillers[] = {"branch-misses", "branches", "instructions"};
    struct counter_census census = {0};
    for (size_t i = 0; !census.working && i < COUNT_OF(fillers); i++)
        if (core_part(caps, fillers[i], core, filler) && open_adapting(caps, filler) == 0)
            census = caps->prober->fill(caps->prober->context, filler);
    return census;
}

/* Only a hypervisor has dead counters, and its guests have one core PMU. */
static void find_dead_counters(struct capabilities *caps)
{
    if (caps->health != PMU_WORKS || machine_pmus(caps->machine)->core_count > 1)
        return;
    const struct counter_census census = take_census(caps, 0, &caps->padding);
    caps->unusable_counters = census.working ? census.free - census.working : 0;
}

bool capabilities_probe(struct capabilities *caps, const struct machine *machine,
                        const struct prober *prober, bool per_cpu, struct error *err)
{
    *caps = (struct capabilities){.machine = machine, .prober = prober, .per_cpu = per_cpu};
    struct event_part dummy = {.attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}};
    caps->abilities.kernel_mode = capabilities_open_part(caps, &dummy) == 0;
    keep_to_user_mode(&dummy.attr);
    const int error_number = caps->abilities.kernel_mode ? 0 : capabilities_open_part(caps, &dummy);
    if (error_number) {
        prober->explain(prober->context, error_number, per_cpu, err);
        return false;
    }
    struct event_part newer = dummy;
    newer.attr.read_format = FORMAT_LOST;
    caps->abilities.lost_counts = capabilities_open_part(caps, &newer) == 0;
    caps->health = examine_pmu(caps);
    find_dead_counters(caps);
    return true;
}

const char *capabilities_health_text(const struct capabilities *caps)
{
    static const char *const texts[] = {
        [PMU_WORKS] = "",
        [PMU_ABSENT] = "no hardware counters on this machine",
        [PMU_DEAD] = "this machine's hardware counters open but count nothing",
        [PMU_FORBIDDEN] = "a security policy denies hardware counters",
    };
    return texts[caps->health];
}

void capabilities_explain_user_only(const struct capabilities *caps, struct error *err)
{
    error_set(err, "use sudo, or run: sudo sysctl kernel.perf_event_paranoid=1",
              "kernel.perf_event_paranoid is %lld, which hides kernel mode",
              machine_setting(caps->machine, "perf_event_paranoid", 2));
}

static void deny_kernel_mode(const struct capabilities *caps, struct resolved_event *resolved)
{
    struct error why;
    capabilities_explain_user_only(caps, &why);
    resolved_event_refuse(resolved, STATUS_DENIED, why.cause, why.remedy);
}

/* The kernel would open context-switches:u, and read 0 whatever the target did. */
static void refuse_impossible_modes(struct resolved_event *resolved)
{
    const unsigned modes = resolved->modifiers.modes ? resolved->modifiers.modes : MODE_ALL;
    if ((resolved->kind & ANY_SCHEDULING || resolved->event.source == SOURCE_SYSTEM_TIME) &&
        !(modes & MODE_KERNEL))
        resolved_event_refuse(resolved, STATUS_NOT_SUPPORTED, "it happens only in kernel mode",
                              "drop the modifier");
    else if (resolved->event.source == SOURCE_USER_TIME && !(modes & MODE_USER))
        resolved_event_refuse(resolved, STATUS_NOT_SUPPORTED, "it happens only in user mode",
                              "drop the modifier");
}

/* Finds what is left of the event without kernel mode. */
static void fall_back_to_user_mode(const struct capabilities *caps, struct resolved_event *resolved)
{
    struct event *event = &resolved->event;
    if (resolved->kind & (KIND_SWITCHES | KIND_MIGRATIONS) && !resolved->bound_cpu) {
        event->source =
            resolved->kind == KIND_SWITCHES ? SOURCE_SWITCH_RECORDS : SOURCE_MIGRATION_RECORDS;
        event->part_count = 0;
        return;
    }
    const bool only_in_kernel =
        resolved->kind & ANY_SCHEDULING || event->parts[0].attr.type == PERF_TYPE_TRACEPOINT;
    if (only_in_kernel || resolved->modifiers.modes & MODE_KERNEL) {
        deny_kernel_mode(caps, resolved);
        return;
    }
    for (size_t i = 0; i < event->part_count && !resolved->modifiers.modes; i++)
        keep_to_user_mode(&event->parts[i].attr);
}

static void refuse_for_health(const struct capabilities *caps, struct resolved_event *resolved)
{
    resolved_event_refuse(resolved,
                          caps->health == PMU_FORBIDDEN ? STATUS_DENIED : STATUS_NOT_SUPPORTED,
                          capabilities_health_text(caps), DOCTOR_REMEDY);
}

static void refuse_for_error(const struct capabilities *caps, struct resolved_event *resolved,
                             int error_number)
{
    const struct event *event = &resolved->event;
    const uint32_t type = event->parts ? event->parts[0].attr.type : PERF_TYPE_HARDWARE;
    const bool own_pmu = !event->hardware && type >= PERF_TYPE_MAX;
    struct error why;
    if (event->hardware && caps->health != PMU_WORKS) {
        refuse_for_health(caps, resolved);
    } else if (own_pmu && error_number == EINVAL && !caps->abilities.kernel_mode) {
        deny_kernel_mode(caps, resolved); /* such PMUs cannot tell the modes apart */
    } else if (own_pmu && error_number == EINVAL && resolved->modifiers.modes) {
        resolved_event_refuse(resolved, STATUS_NOT_SUPPORTED,
                              "its PMU cannot tell user from kernel mode", "drop the modifier");
    } else if (is_denial(error_number)) {
        resolved_event_refuse(resolved, STATUS_DENIED, "it needs more privileges",
                              "use sudo, or run: sudo sysctl kernel.perf_event_paranoid=0");
    } else if (error_number == EMFILE || error_number == ENFILE) {
        caps->prober->explain(caps->prober->context, error_number, caps->per_cpu, &why);
        resolved_event_refuse(resolved, STATUS_NOT_SUPPORTED, why.cause, why.remedy);
    } else if (type == PERF_TYPE_BREAKPOINT) {
        resolved_event_refuse(resolved, STATUS_NOT_SUPPORTED,
                              "the CPU cannot watch this address in this way",
                              "align it to its length, and use :w, :rw or :x");
    } else if (error_number == ENOENT || error_number == EINVAL || error_number == EOPNOTSUPP) {
        resolved_event_refuse(resolved, STATUS_NOT_SUPPORTED,
                              event->hardware ? "this CPU has no such event"
                                              : "this kernel has no such event",
                              LIST_REMEDY);
    } else {
        resolved_event_refuse(resolved, STATUS_NOT_SUPPORTED, strerror(error_number),
                              DOCTOR_REMEDY);
    }
}

/* Keeps the parts that open. */
static void try_parts(const struct capabilities *caps, struct resolved_event *resolved)
{
    struct event *event = &resolved->event;
    int error_number = ENOENT;
    size_t kept = 0;
    for (size_t i = 0; i < event->part_count; i++) {
        const int result = open_adapting(caps, &event->parts[i]);
        if (result)
            error_number = result;
        else
            event->parts[kept++] = event->parts[i];
    }
    /* A sum over some of a package's units would pass for the whole. */
    if (!kept || (event->reach == REACH_PACKAGE && kept < event->part_count)) {
        refuse_for_error(caps, resolved, error_number);
        return;
    }
    event->part_count = kept;
    if (event->hardware && kept < machine_pmus(caps->machine)->core_count)
        event->reach = REACH_SOME_CPUS;
    event->user_only = event->parts[0].attr.exclude_kernel && !event->parts[0].attr.exclude_user &&
                       !(resolved->kind & ANY_CLOCK);
    if (resolved->kind & CAUSED_BY_PROBE && !event->parts[0].attr.exclude_user &&
        !resolved->modifiers.guest && is_silent(caps, &event->parts[0]))
        resolved_event_refuse(resolved, STATUS_NOT_SUPPORTED, "it opens but counts nothing",
                              DOCTOR_REMEDY);
}

static bool cpu_is_online(const struct capabilities *caps, int cpu)
{
    struct cpuset online;
    machine_online_cpus(caps->machine, &online);
    return cpuset_has(&online, cpu);
}

void capabilities_try(const struct capabilities *caps, struct resolved_event *resolved)
{
    const struct event *event = &resolved->event;
    refuse_impossible_modes(resolved);
    if (!resolved_event_is_available(resolved) || event->source != SOURCE_PERF)
        return;
    if (event->hardware && caps->health == PMU_DEAD)
        refuse_for_health(caps, resolved);
    else if (resolved->bound_cpu && !cpu_is_online(caps, resolved->modifiers.cpu))
        resolved_event_refuse(resolved, STATUS_NOT_SUPPORTED, "its CPU is not online",
                              "lscpu lists the CPUs");
    else if (event->reach == REACH_PACKAGE && !caps->per_cpu)
        resolved_event_refuse(resolved, STATUS_NOT_SUPPORTED,
                              "it counts for a whole package, not for a thread",
                              "measure the whole machine with -a");
    else if (!caps->abilities.kernel_mode && event->part_count)
        fall_back_to_user_mode(caps, resolved);
    if (resolved_event_is_available(resolved) && event->source == SOURCE_PERF)
        try_parts(caps, resolved);
}

struct counter_census capabilities_count_counters(const struct capabilities *caps, size_t core)
{
    struct event_part filler;
    return take_census(caps, core, &filler);
}
