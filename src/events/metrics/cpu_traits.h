/* What a metric's formula may depend on: which CPU this is, and how wide. */
#pragma once

#include "events/machine.h"
#include "events/names/pmu.h"

enum cpu_trait {
    INTEL,
    INTEL_L2,               /* the cores on which L2_RQSTS has the unit masks 0x3f and 0xff */
    INTEL_BEFORE_SLOTS,     /* Sandy Bridge to Skylake */
    INTEL_BEFORE_SLOTS_SMT, /* the same, with two threads on each core */
    INTEL_SUNNY_COVE,       /* Ice Lake to Rocket Lake */
    INTEL_GOLDEN_COVE,      /* Alder Lake to Granite Rapids */
    AMD,
    ZEN,
    ZEN_4_OR_5,
    ARM,
    ARM_SLOTS,
    EARLY_NEOVERSE_N2, /* before r0p3, it counts one stalled slot too many in each cycle */
};

bool cpu_has_trait(const struct machine *machine, enum cpu_trait trait);

/* NULL without a core PMU. */
const struct pmu *cpu_largest_cores(const struct machine *machine);
/* The slots in a cycle; 0 where that is unknown, or not the same on every core. */
long long cpu_issue_width(const struct machine *machine);
