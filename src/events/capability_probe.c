#include "events/capability_probe.h"

#include <errno.h>
#include <string.h>

#include "events/names/pmu.h"

enum {
    FORMAT_LOST = 1 << 4,
    MOST_COUNTERS = 32,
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

int capabilities_open_part(const struct capabilities *bench, const struct event_part *part)
{
    struct probe_member group[] = {{resolved_event_slots_leader(part), true},
                                   {*part, !part->needs_slots}};
    group[1].part.attr.pinned &= group[1].leads;
    const size_t skipped = !part->needs_slots;
    return bench->prober->open(bench->prober->context, group + skipped, COUNT_OF(group) - skipped,
                               bench->per_cpu);
}

bool capabilities_runs(const struct capabilities *bench, const struct probe_member *members,
                       size_t count)
{
    return !count || bench->prober->run(bench->prober->context, members, count) >= PROBE_SILENT;
}

/* Some PMUs, such as Apple's, refuse to count in guests too. */
static int open_adapting(const struct capabilities *bench, struct event_part *part)
{
    const int error_number = capabilities_open_part(bench, part);
    if (error_number != EOPNOTSUPP || part->attr.exclude_guest)
        return error_number;
    part->attr.exclude_guest = 1;
    if (capabilities_open_part(bench, part) == 0)
        return 0;
    part->attr.exclude_guest = 0;
    return error_number;
}

static bool is_silent(const struct capabilities *bench, const struct event_part *part)
{
    return bench->prober->run(bench->prober->context, &(struct probe_member){*part, true}, 1) ==
           PROBE_SILENT;
}

/* A generic event on one core PMU, in user mode. False if there is no such PMU. */
static bool core_part(const struct capabilities *bench, const char *name, size_t core,
                      struct event_part *out)
{
    struct resolved_event *spec = NULL;
    struct error ignored;
    const bool found = event_resolve(bench->machine, name, &spec, &ignored) == LOOKUP_FOUND &&
                       core < spec->event.part_count;
    if (found) {
        *out = spec->event.parts[core];
        keep_to_user_mode(&out->attr);
    }
    resolved_event_free(spec);
    return found;
}

static enum pmu_health examine_pmu(const struct capabilities *bench)
{
    static const char *const always_counting[] = {"cycles", "instructions"};
    enum pmu_health health = PMU_ABSENT;
    struct event_part part;
    for (size_t i = 0; i < COUNT_OF(always_counting); i++) {
        for (size_t core = 0; core_part(bench, always_counting[i], core, &part); core++) {
            const int error_number = open_adapting(bench, &part);
            if (!error_number && !is_silent(bench, &part))
                return PMU_WORKS;
            if (!error_number)
                health = PMU_DEAD;
            else if (is_denial(error_number))
                health = PMU_FORBIDDEN;
        }
    }
    return health;
}

bool capabilities_probe(struct capabilities *bench, const struct machine *machine,
                        const struct prober *prober, bool per_cpu, struct error *err)
{
    *bench = (struct capabilities){.machine = machine, .prober = prober, .per_cpu = per_cpu};
    struct event_part dummy = {.attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}};
    bench->abilities.kernel_mode = capabilities_open_part(bench, &dummy) == 0;
    keep_to_user_mode(&dummy.attr);
    const int error_number =
        bench->abilities.kernel_mode ? 0 : capabilities_open_part(bench, &dummy);
    if (error_number) {
        prober->explain(prober->context, error_number, per_cpu, err);
        return false;
    }
    struct event_part newer = dummy;
    newer.attr.read_format = FORMAT_LOST;
    bench->abilities.lost_counts = capabilities_open_part(bench, &newer) == 0;
    bench->health = examine_pmu(bench);
    return true;
}

const char *capabilities_health_text(const struct capabilities *bench)
{
    static const char *const texts[] = {
        [PMU_WORKS] = "",
        [PMU_ABSENT] = "no hardware counters on this machine",
        [PMU_DEAD] = "this machine's hardware counters open but count nothing",
        [PMU_FORBIDDEN] = "a security policy denies hardware counters",
    };
    return texts[bench->health];
}

void capabilities_explain_user_only(const struct capabilities *bench, struct error *err)
{
    error_set(err, "use sudo, or run: sudo sysctl kernel.perf_event_paranoid=1",
              "kernel.perf_event_paranoid is %lld, which hides kernel mode",
              machine_setting(bench->machine, "perf_event_paranoid", 2));
}

static void deny_kernel_mode(const struct capabilities *bench, struct resolved_event *spec)
{
    struct error why;
    capabilities_explain_user_only(bench, &why);
    resolved_event_refuse(spec, STATUS_DENIED, why.cause, why.remedy);
}

static bool is_scheduling(const struct resolved_event *spec)
{
    return resolved_event_means(spec, "context-switches") ||
           resolved_event_means(spec, "cpu-migrations") ||
           resolved_event_means(spec, "cgroup-switches");
}

/* The kernel would open context-switches:u, and read 0 whatever the target did. */
static void refuse_impossible_modes(struct resolved_event *spec)
{
    const unsigned modes = spec->modifiers.modes ? spec->modifiers.modes : MODE_ALL;
    if ((is_scheduling(spec) || spec->event.source == SOURCE_SYSTEM_TIME) && !(modes & MODE_KERNEL))
        resolved_event_refuse(spec, STATUS_NOT_SUPPORTED, "it happens only in kernel mode",
                              "drop the modifier");
    else if (spec->event.source == SOURCE_USER_TIME && !(modes & MODE_USER))
        resolved_event_refuse(spec, STATUS_NOT_SUPPORTED, "it happens only in user mode",
                              "drop the modifier");
}

/* Finds what is left of the event without kernel mode. */
static void fall_back_to_user_mode(const struct capabilities *bench, struct resolved_event *spec)
{
    struct event *event = &spec->event;
    const bool switches = resolved_event_means(spec, "context-switches");
    if ((switches || resolved_event_means(spec, "cpu-migrations")) && !spec->bound_cpu) {
        event->source = switches ? SOURCE_SWITCH_RECORDS : SOURCE_MIGRATION_RECORDS;
        event->part_count = 0;
        return;
    }
    const bool only_in_kernel =
        is_scheduling(spec) || event->parts[0].attr.type == PERF_TYPE_TRACEPOINT;
    if (only_in_kernel || spec->modifiers.modes & MODE_KERNEL) {
        deny_kernel_mode(bench, spec);
        return;
    }
    for (size_t i = 0; i < event->part_count && !spec->modifiers.modes; i++)
        keep_to_user_mode(&event->parts[i].attr);
}

static void refuse_for_health(const struct capabilities *bench, struct resolved_event *spec)
{
    resolved_event_refuse(spec,
                          bench->health == PMU_FORBIDDEN ? STATUS_DENIED : STATUS_NOT_SUPPORTED,
                          capabilities_health_text(bench), DOCTOR_REMEDY);
}

static void refuse_for_error(const struct capabilities *bench, struct resolved_event *spec,
                             int error_number)
{
    const struct event *event = &spec->event;
    const uint32_t type = event->parts ? event->parts[0].attr.type : PERF_TYPE_HARDWARE;
    const bool own_pmu = !event->hardware && type >= PERF_TYPE_MAX;
    struct error why;
    if (event->hardware && bench->health != PMU_WORKS) {
        refuse_for_health(bench, spec);
    } else if (own_pmu && error_number == EINVAL && !bench->abilities.kernel_mode) {
        deny_kernel_mode(bench, spec); /* such PMUs cannot tell the modes apart */
    } else if (own_pmu && error_number == EINVAL && spec->modifiers.modes) {
        resolved_event_refuse(spec, STATUS_NOT_SUPPORTED,
                              "its PMU cannot tell user from kernel mode", "drop the modifier");
    } else if (is_denial(error_number)) {
        resolved_event_refuse(spec, STATUS_DENIED, "it needs more privileges",
                              "use sudo, or run: sudo sysctl kernel.perf_event_paranoid=0");
    } else if (error_number == EMFILE || error_number == ENFILE) {
        bench->prober->explain(bench->prober->context, error_number, bench->per_cpu, &why);
        resolved_event_refuse(spec, STATUS_NOT_SUPPORTED, why.cause, why.remedy);
    } else if (type == PERF_TYPE_BREAKPOINT) {
        resolved_event_refuse(spec, STATUS_NOT_SUPPORTED,
                              "the CPU cannot watch this address in this way",
                              "align it to its length, and use :w, :rw or :x");
    } else if (error_number == ENOENT || error_number == EINVAL || error_number == EOPNOTSUPP) {
        resolved_event_refuse(spec, STATUS_NOT_SUPPORTED,
                              event->hardware ? "this CPU has no such event"
                                              : "this kernel has no such event",
                              LIST_REMEDY);
    } else {
        resolved_event_refuse(spec, STATUS_NOT_SUPPORTED, strerror(error_number), DOCTOR_REMEDY);
    }
}

/* The prober's work cannot help but cause these. */
static bool must_count(const struct resolved_event *spec)
{
    return !spec->event.parts[0].attr.exclude_user && !spec->modifiers.guest &&
           (resolved_event_means(spec, "cycles") || resolved_event_means(spec, "ref-cycles") ||
            resolved_event_means(spec, "instructions") || resolved_event_means(spec, "branches") ||
            resolved_event_means(spec, "branch-misses"));
}

/* Keeps the parts that open. */
static void try_parts(const struct capabilities *bench, struct resolved_event *spec)
{
    struct event *event = &spec->event;
    int error_number = ENOENT;
    size_t kept = 0;
    for (size_t i = 0; i < event->part_count; i++) {
        const int result = open_adapting(bench, &event->parts[i]);
        if (result)
            error_number = result;
        else
            event->parts[kept++] = event->parts[i];
    }
    /* A sum over some of a package's units would pass for the whole. */
    if (!kept || (event->reach == REACH_PACKAGE && kept < event->part_count)) {
        refuse_for_error(bench, spec, error_number);
        return;
    }
    event->part_count = kept;
    if (event->hardware && kept < machine_pmus(bench->machine)->core_count)
        event->reach = REACH_SOME_CPUS;
    event->user_only = event->parts[0].attr.exclude_kernel && !event->parts[0].attr.exclude_user &&
                       !resolved_event_is_clock(spec);
    if (must_count(spec) && is_silent(bench, &event->parts[0]))
        resolved_event_refuse(spec, STATUS_NOT_SUPPORTED, "it opens but counts nothing",
                              DOCTOR_REMEDY);
}

static bool cpu_is_online(const struct capabilities *bench, int cpu)
{
    struct cpuset online;
    machine_online_cpus(bench->machine, &online);
    return cpuset_has(&online, cpu);
}

void capabilities_try(const struct capabilities *bench, struct resolved_event *spec)
{
    const struct event *event = &spec->event;
    refuse_impossible_modes(spec);
    if (!resolved_event_is_available(spec) || event->source != SOURCE_PERF)
        return;
    if (event->hardware && bench->health == PMU_DEAD)
        refuse_for_health(bench, spec);
    else if (spec->bound_cpu && !cpu_is_online(bench, spec->modifiers.cpu))
        resolved_event_refuse(spec, STATUS_NOT_SUPPORTED, "its CPU is not online",
                              "lscpu lists the CPUs");
    else if (event->reach == REACH_PACKAGE && !bench->per_cpu)
        resolved_event_refuse(spec, STATUS_NOT_SUPPORTED,
                              "it counts for a whole package, not for a thread",
                              "measure the whole machine with -a");
    else if (!bench->abilities.kernel_mode && event->part_count)
        fall_back_to_user_mode(bench, spec);
    if (resolved_event_is_available(spec) && event->source == SOURCE_PERF)
        try_parts(bench, spec);
}

size_t capabilities_count_counters(const struct capabilities *bench, size_t core)
{
    /* The first that opens; none of these has a fixed counter, but for Intel's instructions. */
    static const char *const fillers[] = {"branch-misses", "branches", "instructions"};
    struct probe_member members[MOST_COUNTERS];
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        struct event_part part;
        if (!core_part(bench, fillers[i], core, &part) || open_adapting(bench, &part) != 0)
            continue;
        size_t count = 0;
        do
            members[count] = (struct probe_member){part, true};
        while (capabilities_runs(bench, members, count + 1) && ++count < MOST_COUNTERS);
        return count;
    }
    return 0;
}
