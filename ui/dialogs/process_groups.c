#include "ui/dialogs/process_groups.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/vec.h"

enum {
    MOST_GENERATIONS = 64, /* numbers that are reused during a scan can form a circle */
};

/* "postgres", of "/usr/bin/postgres -D data" and of the title "postgres: checkpointer". */
static uint64_t program_key(const char *command)
{
    const char *end = command + strcspn(command, " :");
    const char *slash = memrchr(command, '/', (size_t)(end - command));
    const char *start = slash ? slash + 1 : command;
    return hash_bytes(start, (size_t)(end - start));
}

static const struct ui_process *find_leader(const struct map *by_pid,
                                            const struct ui_process *process)
{
    for (int i = 0; i < MOST_GENERATIONS; i++) {
        const struct ui_process *parent = map_get_pointer(by_pid, (uint64_t)process->parent);
        if (!parent || program_key(parent->command) != program_key(process->command))
            break;
        process = parent;
    }
    return process;
}

static int compare_members(const void *left, const void *right)
{
    const struct grouped_process *a = left;
    const struct grouped_process *b = right;
    int order = COMPARE(a->leader, b->leader);
    if (!order)
        order = COMPARE(a->process != a->leader, b->process != b->leader);
    if (!order)
        order = COMPARE(fmax(b->process->cpu_percent, 0), fmax(a->process->cpu_percent, 0));
    return order ? order : COMPARE(a->process, b->process);
}

struct grouped_process *process_groups_of(const struct ui_process *processes, size_t count)
{
    struct grouped_process *list = xcalloc(count + 1, sizeof(*list));
    struct map by_pid = {0};
    for (size_t i = 0; i < count; i++)
        map_put_pointer(&by_pid, (uint64_t)processes[i].pid, (void *)&processes[i]);
    for (size_t i = 0; i < count; i++) {
        list[i].process = &processes[i];
        list[i].leader = find_leader(&by_pid, &processes[i]);
        struct grouped_process *leader = &list[list[i].leader - processes];
        leader->group_cpu_percent += fmax(processes[i].cpu_percent, 0);
        leader->workers += leader != &list[i];
    }
    for (size_t i = 0; i < count; i++)
        list[i].group_cpu_percent = list[list[i].leader - processes].group_cpu_percent;
    qsort(list, count, sizeof(*list), compare_members);
    map_free(&by_pid);
    return list;
}
