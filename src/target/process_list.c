#include "target/process_list.h"

#include <errno.h>
#include <libproc2/pids.h>
#include <stdio.h>
#include <unistd.h>

#include "base/map.h"
#include "base/os/clock.h"
#include "base/vec.h"

enum process_column {
    COLUMN_PID,
    COLUMN_PARENT,
    COLUMN_USER,
    COLUMN_COMMAND,
    COLUMN_STATE,
    COLUMN_TICS,
    COLUMN_AGE,
    COLUMN_RESIDENT_KIB,
    COLUMN_THREADS,
    COLUMN_FLAGS,
    COLUMN_COUNT,
};

enum {
    FLAG_KERNEL_THREAD = 0x00200000, /* the kernel's PF_KTHREAD */
    KIB = 1024,
};

/* Not PIDS_VAL, whose arguments changed in libproc2 4.0.5. */
#define VALUE(stack, column) ((stack)->head[column].result)

struct process_list {
    struct pids_info *info;
    VEC(struct process_entry) entries;
    struct map tics; /* pid → 1 + its CPU time at the previous scan */
    uint64_t scanned_ns;
};

struct process_list *process_list_create(void)
{
    enum pids_item items[COLUMN_COUNT] = {
        [COLUMN_PID] = PIDS_ID_PID,       [COLUMN_PARENT] = PIDS_ID_PPID,
        [COLUMN_USER] = PIDS_ID_EUSER,    [COLUMN_COMMAND] = PIDS_CMDLINE,
        [COLUMN_STATE] = PIDS_STATE,      [COLUMN_TICS] = PIDS_TICS_ALL,
        [COLUMN_AGE] = PIDS_TIME_ELAPSED, [COLUMN_RESIDENT_KIB] = PIDS_MEM_RES,
        [COLUMN_THREADS] = PIDS_NLWP,     [COLUMN_FLAGS] = PIDS_FLAGS,
    };
    struct process_list *list = xcalloc(1, sizeof(*list));
    if (procps_pids_new(&list->info, items, COLUMN_COUNT) < 0)
        list->info = NULL;
    return list;
}

void process_list_destroy(struct process_list *list)
{
    if (!list)
        return;
    if (list->info)
        procps_pids_unref(&list->info);
    vec_free(&list->entries);
    map_free(&list->tics);
    free(list);
}

static double cpu_percent(const struct process_list *list, const struct pids_stack *stack,
                          uint64_t now_ns)
{
    uint64_t tics = VALUE(stack, COLUMN_TICS).ull_int;
    double seconds = VALUE(stack, COLUMN_AGE).real;
    const uint64_t before = map_get(&list->tics, (uint64_t)VALUE(stack, COLUMN_PID).s_int);
    if (before && before - 1 <= tics) {
        tics -= before - 1;
        seconds = (double)(now_ns - list->scanned_ns) / NS_PER_S;
    }
    return seconds > 0 ? 100 * (double)tics / (double)sysconf(_SC_CLK_TCK) / seconds : 0;
}

static struct process_entry entry_read(const struct pids_stack *stack)
{
    const char *user = VALUE(stack, COLUMN_USER).str;
    const char *command = VALUE(stack, COLUMN_COMMAND).str;
    return (struct process_entry){
        .pid = VALUE(stack, COLUMN_PID).s_int,
        .parent = VALUE(stack, COLUMN_PARENT).s_int,
        .user = user ? user : "?",
        .command = command ? command : "?",
        .state = (char)VALUE(stack, COLUMN_STATE).s_ch,
        .resident_bytes = (uint64_t)VALUE(stack, COLUMN_RESIDENT_KIB).ul_int * KIB,
        .threads = (unsigned)VALUE(stack, COLUMN_THREADS).s_int,
        .kernel_thread = VALUE(stack, COLUMN_FLAGS).ul_int & FLAG_KERNEL_THREAD,
    };
}

const struct process_entry *process_list_scan(struct process_list *list, pid_t pid, size_t *count)
{
    unsigned wanted = (unsigned)pid;
    const struct pids_fetch *fetch = NULL;
    if (list->info)
        fetch = pid ? procps_pids_select(list->info, &wanted, 1, PIDS_SELECT_PID)
                    : procps_pids_reap(list->info, PIDS_FETCH_TASKS_ONLY);

    const uint64_t now_ns = clock_now();
    struct map tics = {0};
    list->entries.count = 0;
    for (int i = 0; fetch && i < fetch->counts->total; i++) {
        const struct pids_stack *stack = fetch->stacks[i];
        struct process_entry entry = entry_read(stack);
        entry.cpu_percent = cpu_percent(list, stack, now_ns);
        vec_push(&list->entries, entry);
        map_put(&tics, (uint64_t)entry.pid, VALUE(stack, COLUMN_TICS).ull_int + 1);
    }
    map_free(&list->tics);
    list->tics = tics;
    list->scanned_ns = now_ns;
    *count = list->entries.count;
    return list->entries.items;
}

bool process_may_inspect(pid_t pid)
{
    /* The kernel guards this link with the same check as perf_event_open. */
    char path[sizeof("/proc/2147483647/exe") + 1];
    char first = 0;
    snprintf(path, sizeof(path), "/proc/%d/exe", pid);
    return readlink(path, &first, 1) >= 0 || errno != EACCES;
}
