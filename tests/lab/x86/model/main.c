/* A core PMU with known answers, for a guest that has none. docs/labs.md is its manual. */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/mutex.h>

#include "counters.h"
#include "driver.h"
#include "events.h"
#include "tasks.h"

static char *machine_name = "";

module_param_named(machine, machine_name, charp, 0444);
module_param_named(counters, counter_limit, int, 0644);
module_param_named(dead, last_counter_is_dead, bool, 0644);

/* The kernel's NMI watchdog gave up at boot, when there was no PMU. This stands in for it, with
 * the same pinned event on each CPU, behind a file that the guest mounts over the sysctl. */
static DEFINE_PER_CPU(struct perf_event *, watchdog_event);
static DEFINE_MUTEX(watchdog_lock);
static bool watchdog_is_on;

static void watchdog_overflow(struct perf_event *event, struct perf_sample_data *data,
                              struct pt_regs *regs)
{
}

static ssize_t write_watchdog(struct file *file, const char __user *text, size_t size,
                              loff_t *offset)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
                                   .config = PERF_COUNT_HW_CPU_CYCLES,
                                   .size = sizeof(attr),
                                   .sample_period = 10 * NSEC_PER_SEC,
                                   .pinned = true};

    if (kstrtobool_from_user(text, size, &watchdog_is_on))
        return -EINVAL;
    mutex_lock(&watchdog_lock);
    for (int cpu = 0; cpu < nr_cpu_ids; cpu++) {
        struct perf_event **event = per_cpu_ptr(&watchdog_event, cpu);

        if (!IS_ERR_OR_NULL(*event))
            perf_event_release_kernel(*event);
        *event = watchdog_is_on
                     ? perf_event_create_kernel_counter(&attr, cpu, NULL, watchdog_overflow, NULL)
                     : NULL;
        WARN_ON(IS_ERR(*event) && cpu_online(cpu));
    }
    mutex_unlock(&watchdog_lock);
    return size;
}

static ssize_t read_watchdog(struct file *file, char __user *text, size_t size, loff_t *offset)
{
    return simple_read_from_buffer(text, size, offset, watchdog_is_on ? "1\n" : "0\n", 2);
}

/* A driver inside the kernel links to these. A module must look them up, and a kprobe finds the
 * function that does so. */
static bool find_unexported(void)
{
    struct kprobe probe = {.symbol_name = "kallsyms_lookup_name", .flags = KPROBE_FLAG_DISABLED};
    void *(*look_up)(const char *name);

    if (register_kprobe(&probe))
        return false;
    look_up = (void *)probe.addr;
    unregister_kprobe(&probe);
    report_overflow = look_up("perf_event_overflow");
    paranoid_level = look_up("sysctl_perf_event_paranoid");
    return report_overflow && paranoid_level;
}

#ifdef CONFIG_GUEST_PERF_EVENTS
/* A thread named "vcpu" looks as if it ran a virtual machine: its samples are a guest's. */
static unsigned int guest_state(void)
{
    return strcmp(current->comm, "vcpu") ? 0 : PERF_GUEST_ACTIVE;
}

/* An address in the guest's kernel, at which the host's has a function too. */
static unsigned long guest_address(void)
{
    return (unsigned long)schedule;
}

static struct perf_guest_info_callbacks guest_callbacks = {.state = guest_state,
                                                           .get_ip = guest_address};
#endif

static int __init pmu_model_init(void)
{
    static const struct proc_ops watchdog = {
        .proc_read = read_watchdog, .proc_write = write_watchdog, .proc_lseek = default_llseek};
    struct proc_dir_entry *directory;

    machine = machine_find(machine_name);
    if (!machine || !find_unexported())
        return -EINVAL;
    counters_init();
#ifdef CONFIG_GUEST_PERF_EVENTS
    perf_register_guest_info_callbacks(&guest_callbacks);
#endif
    directory = proc_mkdir("pmu-model", NULL);
    proc_create("nmi_watchdog", 0644, directory, &watchdog);
    return tasks_follow(directory) ?: driver_add_pmus();
}

module_init(pmu_model_init);
MODULE_DESCRIPTION("A core PMU with known answers");
MODULE_LICENSE("Dual MIT/GPL");
