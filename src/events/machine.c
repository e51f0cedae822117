#include "events/machine.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/os/kept_file.h"
#include "base/text/text.h"
#include "events/names/libpfm.h"
#include "events/names/perf/perf_table.h"
#include "events/names/pmu.h"

enum {
    ARM_LIMITED = 0x41,
    /* Enough for the first CPU. The rest of the file is slow to make on a large machine. */
    CPUINFO_START = 4096,
};

struct machine {
    char *root;
    char model[128];
    char release[80];
    struct cpu_identity cpu;
    struct pmu_list pmus;
    struct libpfm *pfm;
    struct perf_table *perf;
};

static const struct {
    unsigned part;
    const char *name;
} arm_cores[] = {
    {0xd03, "Cortex-A53"},  {0xd05, "Cortex-A55"},  {0xd07, "Cortex-A57"},  {0xd08, "Cortex-A72"},
    {0xd0b, "Cortex-A76"},  {0xd0c, "Neoverse N1"}, {0xd40, "Neoverse V1"}, {0xd49, "Neoverse N2"},
    {0xd4f, "Neoverse V2"}, {0xd84, "Neoverse V3"}, {0xd8e, "Neoverse N3"},
};

static void take_cpuinfo_field(struct machine *machine, const char *key, const char *value)
{
    struct cpu_identity *cpu = &machine->cpu;
    const unsigned number = (unsigned)strtoul(value, NULL, 0);
    if (strcmp(key, "vendor_id") == 0 && strcmp(value, "GenuineIntel") == 0) {
        cpu->vendor = VENDOR_INTEL;
    } else if (strcmp(key, "vendor_id") == 0 && strcmp(value, "AuthenticAMD") == 0) {
        cpu->vendor = VENDOR_AMD;
    } else if (strcmp(key, "CPU implementer") == 0) {
        cpu->vendor = VENDOR_ARM;
        cpu->family = number;
    } else if (strcmp(key, "cpu family") == 0) {
        cpu->family = number;
    } else if (strcmp(key, "model") == 0 || strcmp(key, "CPU part") == 0) {
        cpu->model = number;
    } else if (strcmp(key, "CPU variant") == 0) {
        cpu->revision |= number << 4;
    } else if (strcmp(key, "CPU revision") == 0) {
        cpu->revision |= number;
    } else if (strcmp(key, "model name") == 0) {
        text_copy(machine->model, sizeof(machine->model), value);
    } else if (strcmp(key, "flags") == 0) {
        cpu->is_virtual = strstr(value, " hypervisor") != NULL;
    }
}

static const char *name_by_identity(const struct cpu_identity *cpu)
{
    if (cpu->vendor != VENDOR_ARM)
        return "unknown CPU";
    for (size_t i = 0; i < COUNT_OF(arm_cores); i++)
        if (cpu->family == ARM_LIMITED && cpu->model == arm_cores[i].part)
            return arm_cores[i].name;
    return "Arm CPU";
}

static void identify_cpu(struct machine *machine)
{
    char text[CPUINFO_START];
    file_read_start(text, sizeof(text), "%s/proc/cpuinfo", machine->root);
    char *rest = text;
    for (char *line = strsep(&rest, "\n"); line && *line; line = strsep(&rest, "\n")) {
        char *key = strsep(&line, ":");
        if (line)
            take_cpuinfo_field(machine, text_trim(key), text_trim(line));
    }
    if (!machine->model[0])
        text_copy(machine->model, sizeof(machine->model), name_by_identity(&machine->cpu));
}

struct machine *machine_open(const char *root)
{
    struct machine *machine = xcalloc(1, sizeof(*machine));
    machine->root = xstrdup(root);
    identify_cpu(machine);
    file_read_start(machine->release, sizeof(machine->release), "%s/proc/sys/kernel/osrelease",
                    root);
    pmu_list_load(&machine->pmus, root);
    machine->pfm = libpfm_create();
    machine->perf = perf_table_create(machine->root, &machine->pmus);
    return machine;
}

void machine_close(struct machine *machine)
{
    if (!machine)
        return;
    perf_table_destroy(machine->perf);
    libpfm_destroy(machine->pfm);
    pmu_list_free(&machine->pmus);
    free(machine->root);
    free(machine);
}

const char *machine_root(const struct machine *machine)
{
    return machine->root;
}

const char *machine_cpu_model(const struct machine *machine)
{
    return machine->model;
}

void machine_online_cpus(const struct machine *machine, struct cpuset *out)
{
    char text[CPUSET_LIMIT];
    if (kept_file_read(text, sizeof(text), "%s/sys/devices/system/cpu/online", machine->root) &&
        cpuset_parse(out, text) && cpuset_count(out))
        return;
    /* A container may have no sysfs. */
    *out = (struct cpuset){0};
    const long count = sysconf(_SC_NPROCESSORS_ONLN);
    for (int cpu = 0; cpu < count && cpu < CPUSET_LIMIT; cpu++)
        cpuset_add(out, cpu);
}

const struct cpu_identity *machine_cpu(const struct machine *machine)
{
    return &machine->cpu;
}

const char *machine_kernel_release(const struct machine *machine)
{
    return machine->release;
}

bool machine_kernel_at_least(const struct machine *machine, unsigned major, unsigned minor)
{
    char *end = NULL;
    const unsigned long first = strtoul(machine->release, &end, 10);
    const unsigned long second = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
    return first > major || (first == major && second >= minor);
}

long long machine_setting(const struct machine *machine, const char *name, long long otherwise)
{
    long long value = otherwise;
    file_read_number(&value, "%s/proc/sys/kernel/%s", machine->root, name);
    return value;
}

const struct pmu_list *machine_pmus(const struct machine *machine)
{
    return &machine->pmus;
}

struct libpfm *machine_libpfm(const struct machine *machine)
{
    return machine->pfm;
}

struct perf_table *machine_perf_table(const struct machine *machine)
{
    return machine->perf;
}
