/* What this machine's CPU and PMUs are, from /sys and /proc. */
#pragma once

#include "base/os/cpuset.h"

struct machine;

/* `root` prefixes every path: "" for the running system, a folder for a scripted one. */
struct machine *machine_open(const char *root);
void machine_close(struct machine *machine);

const char *machine_root(const struct machine *machine);
const char *machine_cpu_model(const struct machine *machine);

/* Read afresh on each call, since CPUs come and go. */
void machine_online_cpus(const struct machine *machine, struct cpuset *out);

enum cpu_vendor {
    VENDOR_OTHER,
    VENDOR_INTEL,
    VENDOR_AMD,
    VENDOR_ARM, /* any Arm core */
};

struct cpu_identity {
    enum cpu_vendor vendor;
    unsigned family;   /* Arm: the implementer */
    unsigned model;    /* Arm: the part */
    unsigned revision; /* Arm only: 0x12 for r1p2 */
    bool is_virtual;   /* known on x86 only */
};

const struct cpu_identity *machine_cpu(const struct machine *machine);

const char *machine_kernel_release(const struct machine *machine);
bool machine_kernel_at_least(const struct machine *machine, unsigned major, unsigned minor);
/* A number in /proc/sys/kernel, read afresh, or `otherwise`. */
long long machine_setting(const struct machine *machine, const char *name, long long otherwise);

/* See pmu.h, libpfm.h and perf/perf_table.h in events/names. */
const struct pmu_list *machine_pmus(const struct machine *machine);
struct libpfm *machine_libpfm(const struct machine *machine);
struct perf_table *machine_perf_table(const struct machine *machine);
