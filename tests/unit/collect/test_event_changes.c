/* Events added and removed during a real session, on a scripted machine whose counts are exact. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "model/model.h"
#include "report/report.h"
#include "stream/recording.h"
#include "tests/support/planned_run.h"

#define STEP_NS (10 * NS_PER_MS)

enum {
    STEPS_IN_A_ROUND = 4,
};

static const char *const steady_events[] = {"task-clock", "page-faults", "cycles", "instructions"};

/* What batch mode does with a stream, in every format at once. */
struct viewer {
    struct model *model;
    struct recording_writer *writer; /* or NULL */
    bool prints;
    struct buffer printed;
    const struct snapshot *summary;
};

static void print(struct viewer *viewer, const struct snapshot *snapshot)
{
    size_t count = 0;
    const struct report_format *formats = report_formats(&count);
    const struct report_options options = {.header = true};
    for (size_t i = 0; i < count; i++)
        (snapshot->ended ? report_summary : report_interval)(&formats[i], &viewer->printed,
                                                             snapshot, &options);
}

static void view(void *context, const struct record *record)
{
    struct viewer *viewer = context;
    if (viewer->writer)
        recording_write(viewer->writer, record);
    const struct snapshot *snapshot = model_apply(viewer->model, record);
    if (snapshot && viewer->prints)
        print(viewer, snapshot);
    if (snapshot && snapshot->ended)
        viewer->summary = snapshot;
    else
        snapshot_release(snapshot);
}

static void viewer_free(struct viewer *viewer)
{
    snapshot_release(viewer->summary);
    model_destroy(viewer->model);
    recording_writer_destroy(viewer->writer);
    buffer_free(&viewer->printed);
}

static void change(struct planned *planned, struct session *session, enum request_kind request,
                   const char *name)
{
    if (!session_request(session, request, name, 0, &planned->err))
        fail_msg("%s", planned_error(planned));
    scripted_advance(planned->scripted, STEP_NS);
}

/* In each round a software and a hardware event come and go, or, in the control, only time passes.
 */
static void measure(struct viewer *viewer, unsigned rounds, bool changing)
{
    struct planned planned = planned_on((struct scripted_options){.model = SCRIPTED_ICE_LAKE});
    assert_true(planned_make(&planned, (struct plan_request){WITH_EVENTS(
                                           "task-clock,page-faults,cycles,instructions")}));
    const struct planned_run run = planned_run_start(&planned, (struct record_sink){view, viewer});
    const struct scripted_usage before = scripted_usage(planned.scripted);
    for (unsigned round = 0; changing && round < rounds; round++) {
        change(&planned, run.session, REQUEST_ADD_EVENTS, "minor-faults");
        change(&planned, run.session, REQUEST_ADD_EVENTS, "branches");
        assert_true(scripted_usage(planned.scripted).descriptors > before.descriptors);
        change(&planned, run.session, REQUEST_REMOVE_EVENT, "minor-faults");
        change(&planned, run.session, REQUEST_REMOVE_EVENT, "branches");
        assert_int_equal(scripted_usage(planned.scripted).descriptors, before.descriptors);
        assert_int_equal(scripted_usage(planned.scripted).mapped_bytes, before.mapped_bytes);
    }
    if (!changing)
        scripted_advance(planned.scripted, STEP_NS * STEPS_IN_A_ROUND * rounds);
    planned_run_finish(run);
    assert_int_equal(scripted_usage(planned.scripted).descriptors, 0);
    assert_non_null(viewer->summary);
    planned_free(&planned);
}

static const struct event_figures *total_of(const struct viewer *viewer, const char *name)
{
    const ptrdiff_t index = snapshot_find_event(viewer->summary, name);
    assert_true(index >= 0);
    return &viewer->summary->events[index].figures[SPAN_TOTAL];
}

static void hundreds_of_changes_leak_nothing_and_disturb_no_count(void **state)
{
    (void)state;
    enum {
        ROUNDS = 300
    };
    struct viewer changed = {.model = model_create()};
    struct viewer control = {.model = model_create()};
    measure(&changed, ROUNDS, true);
    measure(&control, ROUNDS, false);
    assert_int_equal((uint64_t)total_of(&changed, "task-clock")->count,
                     STEP_NS * STEPS_IN_A_ROUND * ROUNDS);
    for (size_t i = 0; i < COUNT_OF(steady_events); i++) {
        const struct event_figures *total = total_of(&changed, steady_events[i]);
        assert_int_equal(total->status, STATUS_OK);
        assert_true(total->count > 0 && total->coverage == 1);
        assert_int_equal((uint64_t)total->count,
                         (uint64_t)total_of(&control, steady_events[i])->count);
    }
    viewer_free(&changed);
    viewer_free(&control);
}

static void a_replay_prints_the_same_intervals_and_summary(void **state)
{
    (void)state;
    const int file = memfd_create("recording", MFD_CLOEXEC);
    struct viewer live = {
        .model = model_create(), .writer = recording_writer_create(file, 0), .prints = true};
    measure(&live, 3, true);

    struct viewer replayed = {.model = model_create(), .prints = true};
    struct recording_reader *reader =
        recording_reader_create((struct record_sink){view, &replayed});
    enum recording_state end = RECORDING_EMPTY;
    char byte = 0;
    for (off_t at = 0; pread(file, &byte, 1, at) == 1; at++)
        end = recording_read(reader, &byte, 1);
    assert_int_equal(end, RECORDING_WHOLE);

    assert_true(live.summary->sequence > 3 * (uint64_t)STEPS_IN_A_ROUND);
    assert_holds(buffer_text(&live.printed), "minor-faults");
    assert_int_equal(replayed.printed.size, live.printed.size);
    assert_memory_equal(replayed.printed.bytes, live.printed.bytes, live.printed.size);
    recording_reader_destroy(reader);
    viewer_free(&replayed);
    viewer_free(&live);
    close(file);
}

static const struct kernel *willing_kernel;

/* The plan's own trial is on perftop itself, and succeeds. */
static int refuse_minor_faults(void *context, const struct perf_event_attr *attr,
                               struct perf_place place, int leader)
{
    const bool refused =
        attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN;
    return refused ? -EINVAL : willing_kernel->open(context, attr, place, leader);
}

static void a_change_that_fails_to_open_is_taken_back(void **state)
{
    (void)state;
    const pid_t target = getppid();
    for (int whole_machine = 0; whole_machine < 2; whole_machine++) {
        struct viewer viewer = {.model = model_create()};
        struct planned planned = planned_on((struct scripted_options){.model = SCRIPTED_ICE_LAKE});
        assert_true(planned_make(&planned, (struct plan_request){WITH_EVENTS("task-clock,cycles"),
                                                                 .per_cpu = whole_machine}));
        willing_kernel = scripted_kernel(planned.scripted);
        struct kernel kernel = *willing_kernel;
        kernel.open = refuse_minor_faults;
        const struct session_config config = {
            .target = {.scope = whole_machine ? SCOPE_CPUS : SCOPE_THREADS,
                       .ids = &target,
                       .id_count = 1},
            .kernel = &kernel,
            .machine = scripted_machine(planned.scripted),
            .plan = planned.plan,
            .delay_ns = 3600 * NS_PER_S,
            .sink = {view, &viewer},
        };
        struct session *session = session_open(&config, &planned.err);
        assert_non_null(session);
        session_start(session);
        change(&planned, session, REQUEST_ADD_EVENTS, "instructions");
        const size_t descriptors = scripted_usage(planned.scripted).descriptors;
        assert_false(
            session_request(session, REQUEST_ADD_EVENTS, "branches,minor-faults", 0, &planned.err));
        assert_int_equal(scripted_usage(planned.scripted).descriptors, descriptors);
        change(&planned, session, REQUEST_ADD_EVENTS, "page-faults");
        session_destroy(session);

        assert_int_equal(snapshot_find_event(viewer.summary, "minor-faults"), -1);
        assert_int_equal(snapshot_find_event(viewer.summary, "branches"), -1);
        assert_true(total_of(&viewer, "page-faults")->count > 0);
        assert_true(total_of(&viewer, "instructions")->coverage == 1);
        viewer_free(&viewer);
        planned_free(&planned);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hundreds_of_changes_leak_nothing_and_disturb_no_count),
        cmocka_unit_test(a_change_that_fails_to_open_is_taken_back),
        cmocka_unit_test(a_replay_prints_the_same_intervals_and_summary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
