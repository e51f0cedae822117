/* Writes a scripted machine's /sys and /proc. */
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "tests/support/scripted/scripted_models.h"

#define DEVICES "/sys/bus/event_source/devices"

void scripted_tree_write(const char *root, const char *path, const char *text)
{
    char *whole = xasprintf("%s%s", root, path);
    for (char *slash = whole + strlen(root); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(whole, 0755);
        *slash = '/';
    }
    FILE *file = fopen(whole, "we");
    if (!file || fprintf(file, "%s\n", text) < 0 || fclose(file) != 0)
        abort();
    free(whole);
}

PRINTF_LIKE(4, 5)
static void put(const char *root, const char *folder, const char *file, const char *format, ...)
{
    char text[512];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    char *path = xasprintf("%s/%s", folder, file);
    scripted_tree_write(root, path, text);
    free(path);
}

static void write_alias(const char *root, const char *folder, const struct scripted_code *row)
{
    char file[64];
    const unsigned long long code = row->code;
    snprintf(file, sizeof(file), "events/%s", row->alias);
    if (code >> 8)
        put(root, folder, file, "event=%#llx,umask=%#llx%s", code & 0xff, code >> 8,
            strcmp(row->alias, "mem-loads") == 0 ? ",ldlat=3" : "");
    else
        put(root, folder, file, "event=%#llx", code);
    snprintf(file, sizeof(file), "events/%s.scale", row->alias);
    if (row->scale)
        put(root, folder, file, "%s", row->scale);
}

static void write_core(const char *root, const struct scripted_description *description,
                       size_t index, unsigned cpus)
{
    const struct scripted_core *core = &description->cores[index];
    char *folder = xasprintf(DEVICES "/%s", core->name);
    put(root, folder, "type", "%u", core->type);
    if (description->cores[1].name)
        put(root, folder, "cpus", "%u-%u", index ? cpus / 2 : 0, (index ? cpus : cpus / 2) - 1);
    if (description->vendor == VENDOR_ARM) {
        put(root, folder, "cpus", "0-%u", cpus - 1);
        put(root, folder, "caps/slots", "0x00000008");
        put(root, folder, "format/event", "config:0-15");
    } else {
        put(root, folder, "format/event", "config:0-7%s",
            description->vendor == VENDOR_AMD ? ",32-35" : "");
        put(root, folder, "format/umask", "config:8-15");
        put(root, folder, "format/inv", "config:23");
        put(root, folder, "format/cmask", "config:24-31");
        put(root, folder, "format/ldlat", "config1:0-15");
    }
    for (size_t table = 0; table < COUNT_OF(core->codes); table++)
        for (const struct scripted_code *row = core->codes[table]; row && row->code; row++)
            if (row->alias)
                write_alias(root, folder, row);
    free(folder);
}

static void write_other_pmu(const char *root, const char *folder, int type, const char *event)
{
    put(root, folder, "type", "%d", type);
    put(root, folder, "format/event", "config:0-7");
    put(root, folder, event, "event=0x02");
}

static void write_uncore(const char *root)
{
    static const char *const controllers[] = {DEVICES "/uncore_imc_0", DEVICES "/uncore_imc_1"};
    write_other_pmu(root, DEVICES "/power", SCRIPTED_POWER_TYPE, "events/energy-pkg");
    put(root, DEVICES "/power", "cpumask", "0");
    put(root, DEVICES "/power", "events/energy-pkg.scale", "2.5e-2");
    put(root, DEVICES "/power", "events/energy-pkg.unit", "Joules");
    for (int i = 0; i < (int)COUNT_OF(controllers); i++) {
        write_other_pmu(root, controllers[i], SCRIPTED_MEMORY_TYPE + i, "events/cas_count_read");
        put(root, controllers[i], "cpumask", "0");
    }
}

static void write_proc(const char *root, const struct scripted_description *description,
                       const struct scripted_options *options)
{
    const int id = options->unprivileged ? 1000 : 0;
    const char *capabilities = options->unprivileged ? "0" : "1ffffffffff";
    put(root, "/proc", "cpuinfo", "%s", description->cpuinfo);
    put(root, "/proc/self", "status",
        "Name:\tperftop\nUid:\t%d\t%d\t%d\nGid:\t%d\t%d\t%d\nCapPrm:\t%s\nCapEff:\t%s\nSeccomp:\t0",
        id, id, id, id, id, id, capabilities, capabilities);
    put(root, "/proc/sys/kernel", "osrelease", "%s", description->release);
    put(root, "/proc/sys/kernel", "nmi_watchdog", "%d", description->watchdog);
    put(root, "/proc/sys/kernel", "perf_event_paranoid", "%d", options->paranoid);
    put(root, "/proc/sys/kernel", "perf_event_max_sample_rate", "100000");
    put(root, "/proc/sys/kernel", "perf_event_max_stack", "127");
    put(root, "/proc/sys/kernel", "perf_event_mlock_kb", "516");
}

char *scripted_tree_create(const struct scripted_description *description,
                           const struct scripted_options *options)
{
    const char *temporary = getenv("TMPDIR");
    char *root = xasprintf("%s/perftop-machine-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(root))
        abort();
    write_proc(root, description, options);
    put(root, "/sys/devices/system/cpu", "online", "0-%u", options->cpus - 1);
    put(root, "/sys/devices/system/cpu", "possible", "0-%u", options->cpus - 1);
    put(root, "/sys/kernel/tracing/events/sched", "sched_switch/id", "301");
    put(root, "/sys/kernel/tracing/events/sched", "sched_wakeup/id", "302");
    put(root, "/sys/kernel/tracing/events/sched", "enable", "0");
    put(root, DEVICES "/software", "type", "%d", PERF_TYPE_SOFTWARE);
    write_other_pmu(root, DEVICES "/msr", SCRIPTED_MSR_TYPE, "events/tsc");
    for (size_t i = 0; i < SCRIPTED_MOST_CORES && description->cores[i].name; i++)
        write_core(root, description, i, options->cpus);
    if (description->uncore)
        write_uncore(root);
    if (description->vendor == VENDOR_AMD)
        put(root, DEVICES "/ibs_op", "type", "%d", SCRIPTED_IBS_TYPE);
    return root;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void scripted_tree_remove(const char *root)
{
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
