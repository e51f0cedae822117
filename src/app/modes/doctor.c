#include "app/modes/doctor.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/os/file.h"
#include "base/os/optional_library.h"
#include "events/capability_probe.h"
#include "events/names/perf/perf_table.h"
#include "events/names/pmu.h"
#include "events/names/tracepoint.h"
#include "kernel/open_error.h"
#include "kernel/probe.h"
#include "target/proc_machine.h"

enum finding_level {
    LEVEL_OK,
    LEVEL_LIMITED,
    LEVEL_BROKEN,
};

enum {
    TOPIC_WIDTH = 20,
    LEVEL_WIDTH = 9,
    ENOUGH_DESCRIPTORS = 4096,
    ENOUGH_LOCKED_KIB = 512,
    USUAL_SAMPLE_RATE = 4000,
};

struct doctor {
    const struct machine *machine;
    const struct prober *prober;
    struct privileges privileges;
    struct capabilities capabilities;
    bool usable; /* else `refusal` says why no event opens */
    struct error refusal;
    const char *topic;
    struct buffer *out;
};

/* `remedy` is shown unless all is well. */
PRINTF_LIKE(4, 5)
static void say(const struct doctor *doctor, enum finding_level level, const char *remedy,
                const char *format, ...)
{
    static const char *const words[] = {"ok", "limited", "BROKEN"};
    char finding[sizeof(struct error)];
    va_list args;
    va_start(args, format);
    vsnprintf(finding, sizeof(finding), format, args);
    va_end(args);
    buffer_printf(doctor->out, "%-*s%-*s%s\n", TOPIC_WIDTH, doctor->topic, LEVEL_WIDTH,
                  words[level], finding);
    if (level != LEVEL_OK && remedy && *remedy)
        buffer_printf(doctor->out, "%*s-> %s\n", TOPIC_WIDTH + LEVEL_WIDTH, "", remedy);
}

static enum finding_level ok_if(bool condition)
{
    return condition ? LEVEL_OK : LEVEL_LIMITED;
}

static void check_kernel(const struct doctor *doctor)
{
    say(doctor, ok_if(machine_kernel_at_least(doctor->machine, 4, 18)),
        "perftop is made for Linux 4.18 and later", "Linux %s",
        machine_kernel_release(doctor->machine));
}

static void check_cpu(const struct doctor *doctor)
{
    struct cpuset online;
    machine_online_cpus(doctor->machine, &online);
    say(doctor, LEVEL_OK, NULL, "%s, %zu online%s", machine_cpu_model(doctor->machine),
        cpuset_count(&online), machine_cpu(doctor->machine)->is_virtual ? ", virtual" : "");
}

static void check_perf_events(const struct doctor *doctor)
{
    if (doctor->usable)
        say(doctor, LEVEL_OK, NULL, "they open");
    else
        say(doctor, LEVEL_BROKEN, doctor->refusal.remedy, "%s", doctor->refusal.cause);
}

static void check_proc(const struct doctor *doctor)
{
    struct error why;
    if (proc_check_namespace(&why))
        say(doctor, LEVEL_OK, NULL, "it belongs to this PID namespace");
    else
        say(doctor, LEVEL_BROKEN, why.remedy, "%s", why.cause);
}

static void check_pmu(const struct doctor *doctor)
{
    const struct pmu_list *pmus = machine_pmus(doctor->machine);
    if (doctor->capabilities.health == PMU_FORBIDDEN)
        say(doctor, LEVEL_LIMITED, "look for SELinux or AppArmor denials in: sudo dmesg", "%s",
            capabilities_health_text(&doctor->capabilities));
    else if (doctor->capabilities.health != PMU_WORKS)
        say(doctor, LEVEL_LIMITED,
            "in a VM, turn on the virtual PMU (QEMU: -cpu host,pmu=on), or use bare metal",
            "%s: no IPC or miss rates; cpu-clock is sampled",
            capabilities_health_text(&doctor->capabilities));
    for (size_t core = 0;
         doctor->capabilities.health == PMU_WORKS && (!core || core < pmus->core_count); core++) {
        const struct counter_census census =
            capabilities_count_counters(&doctor->capabilities, core);
        const char *name = pmus->core_count ? pmus->all.items[core].name : "cpu";
        if (census.working && census.working < census.free)
            say(doctor, LEVEL_LIMITED, "on the host, run: sudo sysctl kernel.nmi_watchdog=0",
                "%s: a counter is dead, so only %zu of %zu general counters are used", name,
                census.working, census.free);
        else
            say(doctor, ok_if(census.free), "stop the program that holds them",
                "%s: %zu general counters are free", name, census.free);
    }
}

static void check_watchdog(const struct doctor *doctor)
{
    const bool on = machine_setting(doctor->machine, "nmi_watchdog", 0) != 0;
    const bool matters = on && doctor->usable && doctor->capabilities.health == PMU_WORKS;
    say(doctor, ok_if(!matters), "run: sudo sysctl kernel.nmi_watchdog=0", "%s%s",
        on ? "on" : "off", matters ? ": it holds one counter, so events take turns sooner" : "");
}

static void check_paranoid(const struct doctor *doctor)
{
    const long long level = doctor->privileges.paranoid;
    const char *allowed = level > 2    ? "nothing, on Debian's and Ubuntu's kernels"
                          : level == 2 ? "their own processes, in user mode"
                          : level == 1 ? "their own processes"
                                       : "their own processes, and whole CPUs";
    if (doctor->privileges.has_perf_events)
        say(doctor, ok_if(doctor->usable || level <= 2),
            "run: sudo sysctl kernel.perf_event_paranoid=2", "%lld: ordinary users may measure %s",
            level, allowed);
}

static void check_capabilities(const struct doctor *doctor)
{
    const struct privileges *own = &doctor->privileges;
    const bool any = own->perfmon || own->sys_admin || own->sys_ptrace || own->ipc_lock;
    const bool any_process = own->sys_ptrace && doctor->usable;
    say(doctor, ok_if(any_process), "use sudo to measure other users' processes",
        "uid %u%s, with%s%s%s%s%s", own->uid, own->user_namespace ? " in a user namespace" : "",
        own->perfmon ? " CAP_PERFMON" : "", own->sys_admin ? " CAP_SYS_ADMIN" : "",
        own->sys_ptrace ? " CAP_SYS_PTRACE" : "", own->ipc_lock ? " CAP_IPC_LOCK" : "",
        any ? "" : " none that matter here");
}

static void check_seccomp(const struct doctor *doctor)
{
    if (!doctor->privileges.seccomp)
        say(doctor, LEVEL_OK, NULL, "no filter");
    else
        say(doctor, ok_if(doctor->usable), NULL, "a filter is in force%s",
            doctor->usable ? ", and allows perf events" : "");
}

static void check_kernel_mode(const struct doctor *doctor)
{
    struct error why;
    capabilities_explain_user_only(&doctor->capabilities, &why);
    if (doctor->capabilities.abilities.kernel_mode)
        say(doctor, LEVEL_OK, NULL, "counted and sampled");
    else
        say(doctor, LEVEL_LIMITED, why.remedy, "%s: figures are for user mode only", why.cause);
}

static void check_whole_cpus(const struct doctor *doctor)
{
    struct capabilities capabilities;
    struct error why;
    if (capabilities_probe(&capabilities, doctor->machine, doctor->prober, true, &why))
        say(doctor, LEVEL_OK, NULL, "-a, -C and -G work");
    else
        say(doctor, LEVEL_LIMITED, why.remedy, "%s", why.cause);
}

static void check_kernel_symbols(const struct doctor *doctor)
{
    /* Hidden addresses read as 0, but so do some of the first real ones, so several are tried. */
    char start[512];
    file_read_start(start, sizeof(start), "%s/proc/kallsyms", machine_root(doctor->machine));
    bool visible = false;
    char *rest = start;
    for (const char *line = strsep(&rest, "\n"); rest; line = strsep(&rest, "\n"))
        visible |= strtoull(line, NULL, 16) != 0;
    const long long restriction = machine_setting(doctor->machine, "kptr_restrict", 0);
    if (visible)
        say(doctor, LEVEL_OK, NULL, "/proc/kallsyms gives their addresses");
    else if (restriction > 0)
        say(doctor, LEVEL_LIMITED,
            restriction > 1 ? "run: sudo sysctl kernel.kptr_restrict=1, then use sudo"
                            : "use sudo, or run: sudo sysctl kernel.kptr_restrict=0 "
                              "kernel.perf_event_paranoid=1",
            "hidden (kernel.kptr_restrict is %lld): kernel functions have no names", restriction);
    else if (doctor->privileges.paranoid > 1)
        say(doctor, LEVEL_LIMITED, "use sudo, or run: sudo sysctl kernel.perf_event_paranoid=1",
            "hidden (kernel.perf_event_paranoid is %lld): kernel functions have no names",
            doctor->privileges.paranoid);
    else
        say(doctor, LEVEL_LIMITED,
            "run perftop outside the container, or use a kernel with CONFIG_KALLSYMS",
            "/proc/kallsyms gives no addresses: kernel functions have no names");
}

static void check_tracepoints(const struct doctor *doctor)
{
    struct error why;
    if (tracepoint_access(doctor->machine, &why))
        say(doctor, LEVEL_LIMITED, why.remedy, "%s", why.cause);
    else
        say(doctor, LEVEL_OK, NULL, "tracefs can be read");
}

static void count_event(void *count, const struct libpfm_event *event)
{
    (void)event;
    ++*(size_t *)count;
}

static void check_native_names(const struct doctor *doctor)
{
    struct libpfm *libpfm = machine_libpfm(doctor->machine);
    size_t count = 0;
    libpfm_each(libpfm, count_event, &count);
    const bool from_perf = perf_table_read(machine_perf_table(doctor->machine))->events.count > 0;
    struct error why = {"libpfm4 is not installed", "run: sudo apt install libpfm4"};
    optional_library_check(LIBRARY_PFM, &why);
    if (!libpfm_available(libpfm))
        say(doctor, ok_if(from_perf), why.remedy, "%s", why.cause);
    else
        say(doctor, ok_if(count || from_perf),
            "use generic names, sysfs events or raw codes such as r3c",
            "libpfm4 knows %zu events of this CPU", count);
}

static void check_perf_names(const struct doctor *doctor)
{
    const struct perf_listing *perf = perf_table_read(machine_perf_table(doctor->machine));
    size_t core = 0;
    vec_each (event, &perf->events)
        core += event->pmu->kind == PMU_CORE;
    if (!machine_pmus(doctor->machine)->core_count && !perf->events.count)
        say(doctor, LEVEL_OK, NULL, "not needed without a PMU");
    else if (!perf->program)
        say(doctor, LEVEL_LIMITED,
            "for all of the vendor's names, run: sudo apt install linux-perf",
            "there is no perf in PATH");
    else if (perf->problem)
        say(doctor, LEVEL_LIMITED, "run perf list --details to see why", "`%s list` %s",
            perf->program, perf->problem);
    else
        say(doctor, ok_if(core), "install a perf that is newer than this CPU",
            "%s knows %zu core and %zu uncore events; they go before libpfm4's", perf->program,
            core, perf->events.count - core);
}

static void check_descriptors(const struct doctor *doctor)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    say(doctor, ok_if(limit.rlim_max >= ENOUGH_DESCRIPTORS),
        "in the shell that starts perftop, run: sudo prlimit --pid $$ --nofile=524288",
        "the hard limit is %llu; each thread needs a few for each event",
        (unsigned long long)limit.rlim_max);
}

static void check_locked_memory(const struct doctor *doctor)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    const long long per_cpu = machine_setting(doctor->machine, "perf_event_mlock_kb", 0);
    if (doctor->privileges.ipc_lock || limit.rlim_cur == RLIM_INFINITY)
        say(doctor, LEVEL_OK, NULL, "no limit on sample buffers");
    else
        say(doctor, ok_if(per_cpu >= ENOUGH_LOCKED_KIB),
            "run: sudo sysctl kernel.perf_event_mlock_kb=516",
            "sample buffers may take %lld KiB for each CPU, and %llu KiB more", per_cpu,
            (unsigned long long)limit.rlim_cur / 1024);
}

static void check_sample_rate(const struct doctor *doctor)
{
    const long long most = machine_setting(doctor->machine, "perf_event_max_sample_rate", 0);
    say(doctor, ok_if(most >= USUAL_SAMPLE_RATE),
        "run: sudo sysctl kernel.perf_event_max_sample_rate=100000", "up to %lld Hz", most);
}

static void check_libraries(const struct doctor *doctor)
{
    struct error why;
    for (enum optional_library library = 0; library < OPTIONAL_LIBRARY_COUNT; library++)
        if (!optional_library_check(library, &why))
            say(doctor, LEVEL_LIMITED, why.remedy, "%s", why.cause);
    if (!absent_libraries[0])
        say(doctor, LEVEL_OK, NULL, "perftop was built with all of them");
}

static const struct {
    const char *topic;
    void (*check)(const struct doctor *doctor);
    bool needs_events;
} checks[] = {
    {"Kernel", check_kernel, false},
    {"CPU", check_cpu, false},
    {"Perf events", check_perf_events, false},
    {"/proc", check_proc, false},
    {"PMU", check_pmu, true},
    {"NMI watchdog", check_watchdog, false},
    {"perf_event_paranoid", check_paranoid, false},
    {"Capabilities", check_capabilities, false},
    {"Seccomp", check_seccomp, false},
    {"Kernel mode", check_kernel_mode, true},
    {"Whole CPUs", check_whole_cpus, true},
    {"Kernel symbols", check_kernel_symbols, false},
    {"Tracepoints", check_tracepoints, false},
    {"perf's event names", check_perf_names, false},
    {"Native event names", check_native_names, false},
    {"File descriptors", check_descriptors, false},
    {"Locked memory", check_locked_memory, false},
    {"Sample rate", check_sample_rate, true},
    {"Optional libraries", check_libraries, false},
};

bool doctor_report(const struct machine *machine, const struct kernel *kernel, struct buffer *out)
{
    struct prober *prober = probe_create(kernel, machine);
    struct doctor doctor = {
        .machine = machine, .prober = prober, .privileges = privileges_read(machine), .out = out};
    doctor.usable =
        capabilities_probe(&doctor.capabilities, machine, prober, false, &doctor.refusal);
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        doctor.topic = checks[i].topic;
        if (doctor.usable || !checks[i].needs_events)
            checks[i].check(&doctor);
    }
    probe_destroy(prober);
    return doctor.usable && proc_check_namespace(&doctor.refusal);
}
