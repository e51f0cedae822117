#include "stream/layout.h"

#include "base/alloc.h"

#define AT(member) offsetof(struct record, member)
/* clang-format off */
#define ONE(kind, member) {FIELD_##kind, 0, AT(member), 0}
#define ENUM(member, last) {FIELD_ENUM, last, AT(member), 0}
#define LIST(kind, member, count) {FIELD_##kind, 0, AT(member), AT(count)}
#define LAYOUT(fields) {fields, COUNT_OF(fields)}
/* clang-format on */

_Static_assert(sizeof(enum measure_status) == sizeof(uint32_t), "enumerations are copied whole");

static const struct record_field run[] = {
    ONE(U64, run.start_unix_ns),
    ENUM(run.scope, SCOPE_CGROUP),
    ONE(TEXT, run.command),
    ONE(TEXT, run.tag),
    ONE(TEXT, run.cpu_model),
    ONE(U32, run.cpu_count),
    LIST(IDS, run.pids, run.pid_count),
};

static const struct record_field event[] = {
    ONE(U32, event.id),
    ONE(TEXT, event.name),
    ONE(TEXT, event.canonical),
    ONE(TEXT, event.unit),
    ENUM(event.status, STATUS_NOT_COUNTED),
    ONE(TEXT, event.reason),
    ONE(BOOL, event.user_only),
    ONE(BOOL, event.hardware),
    ONE(BOOL, event.hidden),
    ONE(BOOL, event.fractional),
    ONE(BOOL, event.from_samples),
};

static const struct record_field event_removed[] = {ONE(U32, event.id)};

static const struct record_field metric[] = {
    ONE(TEXT, metric.name),
    ONE(TEXT, metric.set),
    ONE(TEXT, metric.label),
    ONE(TEXT, metric.help),
    ENUM(metric.unit, METRIC_PER_SECOND),
    ONE(TEXT, metric.formula),
    LIST(IDS, metric.inputs, metric.input_count),
};

static const struct record_field metric_removed[] = {ONE(TEXT, metric.name)};

static const struct record_field sampling[] = {
    LIST(IDS, sampling.events, sampling.event_count),
    ONE(U64, sampling.frequency),
    ONE(U64, sampling.period),
    ONE(BOOL, sampling.user_only),
    ENUM(sampling.call_graph, CALL_GRAPH_DWARF),
    ONE(BOOL, sampling.off_cpu),
    ONE(U32, sampling.data_event),
    ONE(BOOL, sampling.waits_estimated),
    ONE(BOOL, sampling.precision_known),
    ONE(U32, sampling.precision),
    ONE(BOOL, sampling.thread_times),
    ONE(U32, sampling.asked),
    ONE(U32, sampling.automatic),
    ONE(U64, sampling.into_interval_ns),
};

static const struct record_field notice[] = {ONE(TEXT, notice.key), ONE(TEXT, notice.text)};

static const struct record_field module[] = {
    ONE(U32, module.id),
    ONE(TEXT, module.path),
    ONE(TEXT, module.build_id),
    ONE(BOOL, module.kernel),
};

static const struct record_field function[] = {
    ONE(U32, function.id),    ONE(U32, function.module),   ONE(TEXT, function.name),
    ONE(U64, function.start), ONE(BOOL, function.inlined), ONE(BOOL, function.nameless),
    ONE(TEXT, function.file), ONE(U32, function.line),     ONE(U32, function.language),
};

static const struct record_field stack[] = {
    ONE(U32, stack.id),
    ONE(U32, stack.caller),
    ONE(U32, stack.function),
};

static const struct record_field renamed[] = {
    ONE(U32, renamed.pid),
    ONE(U32, renamed.stack),
    ONE(U64, renamed.address),
    ONE(U32, renamed.new_stack),
};

static const struct record_field object[] = {
    ONE(U32, object.id),
    ENUM(object.kind, DATA_KERNEL),
    ONE(TEXT, object.name),
    ONE(TEXT, object.module),
};

static const struct record_field thread[] = {
    ONE(U32, thread.id),      ONE(I32, thread.pid),        ONE(I32, thread.tid),
    ONE(TEXT, thread.name),   ONE(CHAR, thread.state),     ONE(BOOL, thread.counted),
    ONE(BOOL, thread.exited), ONE(BOOL, thread.transient),
};

static const struct record_field sample[] = {
    ONE(U32, sample.thread),  ONE(U32, sample.event),        ONE(U32, sample.stack),
    ONE(U64, sample.address), ONE(U64, sample.period),       ONE(U32, sample.callers),
    ONE(U64, sample.time_ns), ONE(U32, sample.cpu_plus_one),
};

static const struct record_field wait[] = {
    ONE(U32, wait.thread),   ONE(U32, wait.stack), ONE(WAIT_REASON, wait.reason),
    ONE(U64, wait.ns),       ONE(U32, wait.count), ONE(BOOL, wait.ongoing),
    ONE(U64, wait.began_ns),
};

static const struct record_field wait_link[] = {
    ONE(U32, link.thread),      ONE(U32, link.stack),       ENUM(link.kind, LINK_TIMEOUT),
    ONE(TEXT, link.object),     ONE(U64, link.ns),          ONE(I32, link.other_tid),
    ONE(TEXT, link.other_name), ONE(U32, link.other_stack), ONE(WAIT_REASON, link.other_reason),
};

static const struct record_field wait_end[] = {
    ONE(U32, wait_end.thread), ONE(U32, wait_end.stack),        ONE(WAIT_REASON, wait_end.reason),
    ONE(U64, wait_end.ns),     ONE(U64, wait_end.blocked_ns),   ONE(U64, wait_end.began_ns),
    ONE(U32, wait_end.count),  ONE(U32, wait_end.cpu_plus_one),
};

static const struct record_field data_access[] = {
    ONE(U32, access.thread),  ONE(U32, access.stack),  ONE(U32, access.object),
    ONE(U64, access.address), ONE(U64, access.period), ONE(U64, access.latency),
    ONE(TEXT, access.source),
};

static const struct record_field syscalls[] = {
    ONE(U32, syscalls.thread),     ONE(U32, syscalls.stack),      ONE(TEXT, syscalls.name),
    ONE(TEXT, syscalls.object),    ONE(FIGURE, syscalls.count),   ONE(FIGURE, syscalls.ns),
    ONE(FIGURE, syscalls.errors),  ONE(FIGURE, syscalls.bytes),   ONE(U64, syscalls.seen),
    ONE(BOOL, syscalls.estimated), ONE(FIGURE, syscalls.cost_ns),
};

static const struct record_field growth[] = {
    ONE(I32, growth.pid),
    ONE(TEXT, growth.name),
    ONE(U64, growth.resident_bytes),
    ONE(U64, growth.anonymous_bytes),
    ONE(FIGURE, growth.bytes_per_s),
    ONE(FIGURE, growth.seconds),
    ONE(BOOL, growth.steady),
    ONE(BOOL, growth.pages_denied),
    ONE(BOOL, growth.faults_unseen),
    ONE(BOOL, growth.ended),
};

static const struct record_field retained[] = {
    ONE(U32, retained.stack),
    ONE(U64, retained.bytes),
    ONE(U32, retained.samples),
    ONE(FIGURE, retained.bytes_per_s),
};

static const struct record_field counts[] = {
    ONE(U32, counts.owner),
    LIST(COUNTS, counts.counts, counts.count),
    ONE(FIGURE, counts.values[THREAD_BLOCKED_NS]),
    ONE(FIGURE, counts.values[THREAD_RUNQUEUE_NS]),
};

_Static_assert(COUNT_OF(counts) == 2 + THREAD_VALUE_COUNT, "each thread value needs its row");

static const struct record_field total[] = {
    ONE(U32, total.event),      ENUM(total.status, STATUS_NOT_COUNTED),
    ONE(FIGURE, total.count),   ONE(FIGURE, total.raw),
    ONE(U64, total.enabled_ns), ONE(U64, total.running_ns),
};

static const struct record_field subtotal[] = {
    ONE(U32, subtotal.event),
    ONE(FIGURE, subtotal.raw),
    ONE(U64, subtotal.enabled_ns),
    ONE(U64, subtotal.running_ns),
};

static const struct record_field program[] = {
    ONE(TEXT, program.name),
    ONE(I32, program.runs),
    ONE(I32, program.forks),
    ONE(U32, program.spawns),
    ONE(BOOL, program.incomplete),
    ONE(U32, program.ended),
    ONE(U64, program.life_ns),
    ONE(U64, program.longest_ns),
    ONE(TEXT, program.longest_command),
    ONE(BOOL, program.varied),
    ONE(U64, program.waited_ns),
    ONE(TEXT, program.waiter),
    ONE(BOOL, program.in_sequence),
};

static const struct record_field command[] = {ONE(U32, command.thread), ONE(TEXT, command.text)};

static const struct record_field tick[] = {
    ONE(U64, tick.elapsed_ns),
    ONE(U64, tick.interval_ns),
    ONE(U64, tick.delay_ns),
    ONE(U64, tick.lost),
    ONE(U64, tick.dropped),
    ONE(U64, tick.throttled),
    ONE(U32, tick.threads_total),
    ONE(U32, tick.threads_covered),
    ONE(U64, tick.resident_bytes),
    ONE(BOOL, tick.paused),
    ONE(FIGURE, tick.duty),
    ONE(FIGURE, tick.overhead_percent),
    ONE(FIGURE, tick.own_samples_percent),
    ONE(FIGURE, tick.outside.quota_cpus),
    ONE(U64, tick.outside.throttled_ns),
    ONE(U64, tick.outside.memory_stall_ns),
    ONE(U64, tick.outside.major_faults),
    ONE(U64, tick.outside.busy_ns),
    ONE(U32, tick.outside.allowed_cpus),
    ONE(U64, tick.outside.perftop_ns),
};

static const struct record_field end[] = {
    ONE(BOOL, end.target_gone),
    ONE(I32, end.exit_code),
    ONE(U64, end.peak_resident_bytes),
};

static const struct record_layout layouts[] = {
    [RECORD_RUN] = LAYOUT(run),
    [RECORD_EVENT] = LAYOUT(event),
    [RECORD_EVENT_REMOVED] = LAYOUT(event_removed),
    [RECORD_METRIC] = LAYOUT(metric),
    [RECORD_METRIC_REMOVED] = LAYOUT(metric_removed),
    [RECORD_SAMPLING] = LAYOUT(sampling),
    [RECORD_NOTICE] = LAYOUT(notice),
    [RECORD_MODULE] = LAYOUT(module),
    [RECORD_FUNCTION] = LAYOUT(function),
    [RECORD_STACK] = LAYOUT(stack),
    [RECORD_OBJECT] = LAYOUT(object),
    [RECORD_THREAD] = LAYOUT(thread),
    [RECORD_SAMPLE] = LAYOUT(sample),
    [RECORD_WAIT] = LAYOUT(wait),
    [RECORD_ACCESS] = LAYOUT(data_access),
    [RECORD_THREAD_COUNTS] = LAYOUT(counts),
    [RECORD_CPU_COUNTS] = LAYOUT(counts),
    [RECORD_TOTAL] = LAYOUT(total),
    [RECORD_TICK] = LAYOUT(tick),
    [RECORD_ZERO] = {NULL, 0},
    [RECORD_END] = LAYOUT(end),
    [RECORD_SUBTOTAL] = LAYOUT(subtotal),
    [RECORD_LINK] = LAYOUT(wait_link),
    [RECORD_WAIT_END] = LAYOUT(wait_end),
    [RECORD_SYSCALLS] = LAYOUT(syscalls),
    [RECORD_GROWTH] = LAYOUT(growth),
    [RECORD_RETAINED] = LAYOUT(retained),
    [RECORD_PROGRAM] = LAYOUT(program),
    [RECORD_COMMAND] = LAYOUT(command),
    [RECORD_RENAMED] = LAYOUT(renamed),
};

const struct record_layout *layout_find(uint64_t type)
{
    return type < COUNT_OF(layouts) ? &layouts[type] : NULL;
}
