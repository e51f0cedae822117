#include "tasks.h"

#include <linux/kprobes.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <linux/uaccess.h>
#include <linux/user-return-notifier.h>

#include "counters.h"

/* The default pid_max. An idle CPU, whose task has the id 0, counts nothing. */
static struct model_task *by_tid[32768];
static LIST_HEAD(all_tasks);
static DEFINE_SPINLOCK(all_tasks_lock);
static DEFINE_PER_CPU(struct user_return_notifier, return_notifier);

static struct model_task **slot_of(const struct task_struct *thread)
{
    return &by_tid[thread->pid % ARRAY_SIZE(by_tid)];
}

static u64 thousandths(const struct model_task *task, int core, int mode, int quantity)
{
    return task->earlier_thousandths[core][mode][quantity] +
           task->ns_at_these_rates[core][mode] * task->rates[core][mode][quantity];
}

static void apply(struct model_task *task, const struct settings *settings)
{
    task->settings = *settings;
    for (int core = 0; core < machine->core_type_count; core++)
        for (int mode = 0; mode < MODE_COUNT; mode++) {
            for (int i = 0; i < TOTAL_COUNT; i++)
                task->earlier_thousandths[core][mode][i] = thousandths(task, core, mode, i);
            task->ns_at_these_rates[core][mode] = 0;
            rates_derive(task->rates[core][mode], settings->of[mode], &machine->core_types[core]);
        }
}

static void begin(struct task_struct *thread, const struct model_task *origin)
{
    struct model_task *task = kzalloc(sizeof(*task), GFP_ATOMIC);

    *slot_of(thread) = task;
    if (WARN_ON_ONCE(!task))
        return;
    task->tid = thread->pid;
    task->pid = thread->tgid;
    task->parent_pid = thread->real_parent->tgid;
    strscpy(task->name, thread->comm, sizeof(task->name));
    if (origin) {
        task->settings = origin->settings;
        memcpy(task->rates, origin->rates, sizeof(task->rates));
    } else {
        settings_reset(&task->settings);
        apply(task, &task->settings);
    }
    spin_lock(&all_tasks_lock);
    list_add_tail(&task->link, &all_tasks);
    spin_unlock(&all_tasks_lock);
}

static void on_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
    begin(child, *slot_of(parent));
}

/* In exec, the new name comes just after perf has enabled the events that wait for it. */
static void on_rename(void *unused, struct task_struct *thread, const char *name)
{
    if (thread == current && thread->in_execve) {
        begin(thread, counters_task());
        counters_run(*slot_of(thread), MODE_KERNEL);
    }
    if (*slot_of(thread))
        strscpy((*slot_of(thread))->name, name, TASK_COMM_LEN);
}

/* The totals end where perf stops counting, which has moved within exit between versions. */
static int on_exit(struct kprobe *probe, struct pt_regs *regs)
{
    counters_run(counters_task(), MODE_KERNEL);
    if (*slot_of(current))
        (*slot_of(current))->ended = true;
    return 0;
}

static void on_switch(void *unused, bool preempted, struct task_struct *from,
                      struct task_struct *to)
{
    counters_run(*slot_of(to), MODE_KERNEL);
}

static void on_kernel_entry(void *unused)
{
    counters_enter(MODE_KERNEL);
}

static void on_user_return(struct user_return_notifier *notifier)
{
    counters_enter(MODE_USER);
}

static const struct {
    const char *name;
    void *probe;
} hooks[] = {
    {"sched_process_fork", on_fork},      {"task_rename", on_rename},
    {"sched_switch", on_switch},          {"sys_enter", on_kernel_entry},
    {"page_fault_user", on_kernel_entry}, {"softirq_entry", on_kernel_entry},
};

static void hook(struct tracepoint *tracepoint, void *hooked)
{
    for (int i = 0; i < ARRAY_SIZE(hooks); i++)
        if (!strcmp(tracepoint->name, hooks[i].name))
            *(int *)hooked += !tracepoint_probe_register(tracepoint, hooks[i].probe, NULL);
}

/* The notifier stays with the CPU: each context switch hands it to the next task. */
static void follow_this_cpu(void *unused)
{
    this_cpu_ptr(&return_notifier)->on_user_return = on_user_return;
    user_return_notifier_register(this_cpu_ptr(&return_notifier));
    counters_run(*slot_of(current), MODE_KERNEL);
}

static ssize_t write_rates(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
    struct model_task *task = *slot_of(current);
    struct settings settings;
    char text[384] = "";

    if (!task || size >= sizeof(text) || copy_from_user(text, from, size))
        return -EINVAL;
    settings = task->settings;
    if (settings_parse(&settings, text))
        return -EINVAL;
    local_irq_disable();
    counters_update();
    apply(task, &settings);
    counters_run(task, MODE_KERNEL);
    local_irq_enable();
    return size;
}

static void update_this_cpu(void *unused)
{
    counters_update();
}

static void *start_totals(struct seq_file *file, loff_t *position)
{
    on_each_cpu(update_this_cpu, NULL, true);
    spin_lock(&all_tasks_lock);
    return seq_list_start(&all_tasks, *position);
}

static void *next_totals(struct seq_file *file, void *link, loff_t *position)
{
    return seq_list_next(link, &all_tasks, position);
}

static void stop_totals(struct seq_file *file, void *link)
{
    spin_unlock(&all_tasks_lock);
}

static int show_totals(struct seq_file *file, void *link)
{
    const struct model_task *task = list_entry(link, struct model_task, link);

    if (link == all_tasks.next) {
        seq_puts(file, "tid pid parent pmu mode");
        for (int i = 0; i < TOTAL_COUNT; i++)
            seq_printf(file, " %s", quantity_names[i]);
        seq_puts(file, " name\n");
    }
    for (int core = 0; core < machine->core_type_count; core++)
        for (int mode = 0; mode < MODE_COUNT; mode++) {
            if (!thousandths(task, core, mode, CYCLES))
                continue;
            seq_printf(file, "%d %d %d %s %s", task->tid, task->pid, task->parent_pid,
                       machine->core_types[core].pmu_name, mode == MODE_USER ? "user" : "kernel");
            for (int i = 0; i < TOTAL_COUNT; i++)
                seq_put_decimal_ull(file, " ", thousandths(task, core, mode, i) / 1000);
            seq_putc(file, ' ');
            seq_escape(file, task->name, "\n");
            seq_putc(file, '\n');
        }
    return 0;
}

int tasks_follow(struct proc_dir_entry *directory)
{
    static const struct proc_ops rates = {.proc_write = write_rates};
    static const struct seq_operations totals = {
        .start = start_totals, .next = next_totals, .stop = stop_totals, .show = show_totals};
    static struct kprobe exit_probe = {.symbol_name = "perf_event_exit_task",
                                       .pre_handler = on_exit};
    struct task_struct *process, *thread;
    int hooked = 0;

    rcu_read_lock();
    for_each_process_thread(process, thread)
    {
        begin(thread, NULL);
    }
    rcu_read_unlock();
    for_each_kernel_tracepoint(hook, &hooked);
    on_each_cpu(follow_this_cpu, NULL, true);
    proc_create("rates", 0222, directory, &rates);
    proc_create_seq("totals", 0444, directory, &totals);
    return hooked == ARRAY_SIZE(hooks) ? register_kprobe(&exit_probe) : -ENOENT;
}
