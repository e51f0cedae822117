#include "base/measure/unit.h"

#include <string.h>

struct unit unit_named(const char *name)
{
    static const char *const names[UNIT_OTHER] = {
        [UNIT_COUNT] = "", [UNIT_NS] = "ns", [UNIT_SECONDS] = "s", [UNIT_JOULES] = "Joules"};
    enum unit_kind kind = UNIT_COUNT;
    while (kind < UNIT_OTHER && strcmp(name, names[kind]) != 0)
        kind++;
    return (struct unit){kind, name};
}
