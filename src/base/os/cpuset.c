#include "base/os/cpuset.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\n");
}

static bool take_cpu(const char **text, int *cpu)
{
    const char *start = skip_spaces(*text);
    if (!isdigit((unsigned char)*start))
        return false;
    char *end = NULL;
    const long number = strtol(start, &end, 10);
    *text = skip_spaces(end);
    *cpu = (int)number;
    return number < CPUSET_LIMIT;
}

bool cpuset_parse(struct cpuset *set, const char *text)
{
    *set = (struct cpuset){0};
    while (*(text = skip_spaces(text))) {
        int first = 0;
        if (!take_cpu(&text, &first))
            return false;
        int last = first;
        if (*text == '-') {
            text++;
            if (!take_cpu(&text, &last) || last < first)
                return false;
        }
        for (int cpu = first; cpu <= last; cpu++)
            cpuset_add(set, cpu);
        if (*text && *text++ != ',')
            return false;
    }
    return true;
}

void cpuset_add(struct cpuset *set, int cpu)
{
    if (cpu >= 0 && cpu < CPUSET_LIMIT)
        set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

bool cpuset_has(const struct cpuset *set, int cpu)
{
    return cpu >= 0 && cpu < CPUSET_LIMIT && set->words[cpu / 64] >> cpu % 64 & 1;
}

size_t cpuset_count(const struct cpuset *set)
{
    size_t count = 0;
    for (size_t i = 0; i < CPUSET_LIMIT / 64; i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

int cpuset_next(const struct cpuset *set, int cpu)
{
    for (cpu++; cpu < CPUSET_LIMIT; cpu = (cpu | 63) + 1) {
        const uint64_t rest = set->words[cpu / 64] >> cpu % 64;
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}
