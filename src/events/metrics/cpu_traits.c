#include "events/metrics/cpu_traits.h"

#include <string.h>

/* Intel's models, by their large cores. Each list ends with 0. */
/* clang-format off */
static const unsigned char haswell_to_skylake[] = {
    0x3c, 0x3f, 0x45, 0x46,                      /* Haswell */
    0x3d, 0x47, 0x4f, 0x56,                      /* Broadwell */
    0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6, 0, /* Skylake to Comet Lake */
};
static const unsigned char sunny_cove[] = {0x7d, 0x7e, 0x6a, 0x6c, 0x8c, 0x8d, 0xa7, 0};
static const unsigned char golden_cove[] = {
    0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac, 0xb5, /* Alder Lake to Meteor Lake, Arrow Lake U */
    0x8f, 0xcf, 0xad, 0xae, 0,                      /* Sapphire Rapids to Granite Rapids */
};
static const unsigned char lion_cove[] = {
    0xbd, 0xc5, 0xc6,    /* Lunar Lake, Arrow Lake */
    0xcc, 0xd5, 0xe5, 0, /* Panther Lake and its kin */
};
/* clang-format on */

enum {
    INTEL_CORE_FAMILY = 6,
    ZEN_FAMILY = 0x17,
    ZEN_3_AND_4_FAMILY = 0x19,
    ZEN_5_FAMILY = 0x1a,
    ARM_LIMITED = 0x41,
    NEOVERSE_N2 = 0xd49,
};

const struct pmu *cpu_largest_cores(const struct machine *machine)
{
    const struct pmu_list *pmus = machine_pmus(machine);
    return pmus->core_count ? pmus->all.items : NULL;
}

long long cpu_issue_width(const struct machine *machine)
{
    const struct cpu_identity *cpu = machine_cpu(machine);
    if (cpu->vendor == VENDOR_ARM && machine_pmus(machine)->core_count == 1)
        return pmu_capability(cpu_largest_cores(machine), "slots");
    if (cpu->vendor != VENDOR_AMD)
        return 0;
    const unsigned series = cpu->model >> 4;
    if (cpu->family == ZEN_3_AND_4_FAMILY)
        return series == 1 || (series >= 6 && series <= 0xa) ? 6 : 0;
    /* The family's other series are Zen 6. */
    return cpu->family == ZEN_5_FAMILY && series <= 7 && series != 5 ? 8 : 0;
}

static bool is_intel(const struct cpu_identity *cpu, const unsigned char *models)
{
    while (*models && *models != cpu->model)
        models++;
    return *models && cpu->vendor == VENDOR_INTEL && cpu->family == INTEL_CORE_FAMILY;
}

/* While SMT is on, the kernel's top-down events count for both threads of a core. */
static bool counts_whole_cores(const struct pmu *cores)
{
    char terms[EVENT_NAME_SIZE];
    return pmu_read_terms(cores, "topdown-total-slots", terms, sizeof(terms)) &&
           strstr(terms, "any=1");
}

bool cpu_has_trait(const struct machine *machine, enum cpu_trait trait)
{
    const struct cpu_identity *cpu = machine_cpu(machine);
    const struct pmu *cores = cpu_largest_cores(machine);
    switch (trait) {
    case INTEL:
        return cpu->vendor == VENDOR_INTEL;
    case INTEL_L2:
        return is_intel(cpu, haswell_to_skylake) || is_intel(cpu, sunny_cove) ||
               is_intel(cpu, golden_cove) || is_intel(cpu, lion_cove);
    case INTEL_BEFORE_SLOTS:
        return cpu->vendor == VENDOR_INTEL && cores && pmu_has_event(cores, "topdown-total-slots");
    case INTEL_BEFORE_SLOTS_SMT:
        return cpu->vendor == VENDOR_INTEL && cores && counts_whole_cores(cores);
    case INTEL_SUNNY_COVE:
        return is_intel(cpu, sunny_cove);
    case INTEL_GOLDEN_COVE:
        return is_intel(cpu, golden_cove);
    case AMD:
        return cpu->vendor == VENDOR_AMD;
    case ZEN:
        return cpu->vendor == VENDOR_AMD && cpu->family >= ZEN_FAMILY;
    case ZEN_4_OR_5:
        return cpu->vendor == VENDOR_AMD && cpu_issue_width(machine) > 0;
    case ARM:
        return cpu->vendor == VENDOR_ARM;
    case ARM_SLOTS:
        return cpu->vendor == VENDOR_ARM && cpu_issue_width(machine) > 0;
    case EARLY_NEOVERSE_N2:
        return cpu->vendor == VENDOR_ARM && cpu_issue_width(machine) > 0 &&
               cpu->family == ARM_LIMITED && cpu->model == NEOVERSE_N2 && cpu->revision < 3;
    }
    return false;
}
