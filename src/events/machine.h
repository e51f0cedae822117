/* What this machine's CPU and PMUs are, from /sys and /proc. */
#pragma once

#include "base/cpuset.h"

struct machine;

/* `root` prefixes every path: "" for the running system, a folder for a scripted one. */
struct machine *machine_open(const char *root);
void machine_close(struct machine *machine);

const char *machine_root(const struct machine *machine);
const char *machine_cpu_model(const struct machine *machine);

/* Read afresh on each call, since CPUs come and go. */
void machine_online_cpus(const struct machine *machine, struct cpuset *out);
