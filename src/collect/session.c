#include "collect/session.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/kept_file.h"
#include "base/os/thread.h"
#include "collect/analyser/analyser.h"
#include "collect/collector.h"
#include "collect/schedule.h"

enum {
    /* In a storm of forks or mappings, the rings are read on a timer: each wake-up costs the
     * target. */
    WAKE_BURST = 128,
    WAKE_PERIOD_MS = 4,
    PROMPT_WAKE_PERIOD_US = 500,
    RESCAN_PERIOD_S = 2,
};

/* Which rings end a wait. */
enum polled_rings {
    POLL_NO_RINGS,
    POLL_BUT_SAMPLES,
    POLL_ALL_RINGS,
};

struct pending_request {
    struct collector_request what;
    bool answered;
    bool granted;
};

struct session {
    struct collector *collector; /* the collector thread's, once it runs; NULL when it is done */
    struct schedule schedule;
    struct analyser_queue *queue;
    struct symbolizer *symbolizer;
    struct record_sink sink;
    int timer;
    int wake;
    int done;

    pthread_t threads[2];
    size_t thread_count;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct pending_request *request;
    bool started;
    bool measuring;
    bool finishing;
    struct end_record end;
};

static void set_timer(const struct session *session)
{
    const struct itimerspec when = {.it_value = clock_deadline(schedule_next(&session->schedule))};
    timerfd_settime(session->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

/* Returns false once the front end wants the end. */
static bool answer_request(struct session *session)
{
    eventfd_t wakes = 0;
    eventfd_read(session->wake, &wakes);
    pthread_mutex_lock(&session->lock);
    struct pending_request *request = session->request;
    const bool finishing = session->finishing;
    pthread_mutex_unlock(&session->lock);
    if (!request)
        return !finishing;

    const bool granted = collector_request(session->collector, &request->what);
    if (request->what.kind == REQUEST_DELAY)
        session->schedule.delay_ns = request->what.number;
    if (request->what.ticked || request->what.kind == REQUEST_DELAY) {
        schedule_restart(&session->schedule, clock_now());
        set_timer(session);
    }
    pthread_mutex_lock(&session->lock);
    request->granted = granted;
    request->answered = true;
    session->request = NULL;
    pthread_cond_broadcast(&session->changed);
    pthread_mutex_unlock(&session->lock);
    return !finishing;
}

/* Returns false after the last tick. */
static bool tick_if_due(struct session *session, uint64_t now)
{
    if (now < schedule_next(&session->schedule))
        return true;
    bool last = false;
    if (queue_pressure(session->queue) < QUEUE_SHED || !schedule_skip(&session->schedule, now)) {
        collector_tick(session->collector);
        last = schedule_take(&session->schedule, now) || collector_target_gone(session->collector);
    }
    set_timer(session);
    return !last;
}

/* Returns whether the front end called. */
static bool wait_for_work(struct session *session, struct poll_list *list, uint64_t until,
                          enum polled_rings polled)
{
    struct rings *rings = collector_rings(session->collector);
    list->fds.count = 0;
    vec_push(&list->fds, (struct pollfd){.fd = session->wake, .events = POLLIN});
    vec_push(&list->fds, (struct pollfd){.fd = session->timer, .events = POLLIN});
    if (polled != POLL_NO_RINGS)
        rings_prepare_poll(rings, list, polled == POLL_ALL_RINGS);
    const uint64_t now = clock_now();
    const struct timespec timeout = clock_timespec(saturating_sub(until, now));
    if (ppoll(list->fds.items, list->fds.count, &timeout, NULL) <= 0)
        return false;
    if (polled != POLL_NO_RINGS)
        rings_finish_poll(rings, list);
    return list->fds.items[0].revents;
}

static void measure(struct session *session)
{
    struct poll_list list = {0};
    uint64_t wakes_paid_until = 0;
    uint64_t rescanned_ns = clock_now();
    set_timer(session);
    queue_flush(session->queue);
    for (bool wanted = true; tick_if_due(session, clock_now());) {
        const uint64_t again = collector_work(session->collector);
        if (!wanted || collector_target_gone(session->collector)) {
            collector_tick(session->collector);
            break;
        }
        const uint64_t now = clock_now();
        const uint64_t rescan_period = RESCAN_PERIOD_S * NS_PER_S;
        if (now >= rescanned_ns + rescan_period) {
            rescanned_ns = now;
            if (session->schedule.delay_ns > rescan_period)
                collector_rescan(session->collector);
            continue;
        }
        const uint64_t wake_period = collector_reads_each_sample(session->collector)
                                         ? PROMPT_WAKE_PERIOD_US * NS_PER_US
                                         : WAKE_PERIOD_MS * NS_PER_MS;
        wakes_paid_until = MIN(wakes_paid_until, now + (WAKE_BURST + 1) * wake_period);
        const bool storm = wakes_paid_until > now + WAKE_BURST * wake_period;
        wakes_paid_until = MAX(wakes_paid_until, now) + (storm ? 0 : wake_period);
        const uint64_t batch_ns = collector_batch_ns(session->collector);
        const uint64_t until = now + (storm ? wake_period : batch_ns ? batch_ns : rescan_period);
        const enum polled_rings polled = storm      ? POLL_NO_RINGS
                                         : batch_ns ? POLL_BUT_SAMPLES
                                                    : POLL_ALL_RINGS;
        if (wait_for_work(session, &list, again ? MIN(again, until) : until, polled))
            wanted = answer_request(session);
    }
    vec_free(&list.fds);
}

/* False if the session is destroyed first. */
static bool await_start(struct session *session)
{
    pthread_mutex_lock(&session->lock);
    while (!session->started && !session->finishing)
        pthread_cond_wait(&session->changed, &session->lock);
    const bool started = session->started;
    pthread_mutex_unlock(&session->lock);
    return started;
}

static void *run_collector(void *argument)
{
    struct session *session = argument;
    if (!await_start(session))
        return NULL;
    kept_files_begin();
    measure(session);
    kept_files_end();
    const bool gone = collector_target_gone(session->collector);

    pthread_mutex_lock(&session->lock);
    session->measuring = false;
    pthread_cond_broadcast(&session->changed);
    eventfd_write(session->done, 1);
    while (!session->finishing)
        pthread_cond_wait(&session->changed, &session->lock);
    struct end_record end = session->end;
    pthread_mutex_unlock(&session->lock);

    end.target_gone = gone || end.exit_code >= 0;
    queue_add_record(session->queue, RECORD_END)->end = end;
    queue_close(session->queue);
    collector_destroy(session->collector);
    session->collector = NULL;
    return NULL;
}

static void *run_analyser(void *argument)
{
    struct session *session = argument;
    if (await_start(session))
        analyser_run(session->queue, session->symbolizer, session->sink);
    return NULL;
}

static bool start_threads(struct session *session, struct error *err)
{
    session->thread_count +=
        thread_start(&session->threads[0], "collector", run_collector, session, err);
    if (session->thread_count)
        session->thread_count +=
            thread_start(&session->threads[1], "analyser", run_analyser, session, err);
    return session->thread_count == COUNT_OF(session->threads);
}

/* While the analyser waits for the kernel's names, it takes hold of no mapped file, and a short
 * program may be gone by then. A command can wait instead, and then shares no CPU with the reading.
 */
static void read_kernel_names_first(struct session *session, const struct session_config *config)
{
    const struct plan_view *plan = plan_view(config->plan);
    for (size_t i = 0; config->target.scope == SCOPE_COMMAND && i < plan->sampler_count; i++)
        if (!plan->samplers[i].user_only)
            symbolizer_await_kernel(session->symbolizer);
}

struct session *session_open(const struct session_config *config, struct error *err)
{
    struct session *session = xcalloc(1, sizeof(*session));
    *session = (struct session){
        .schedule = {.delay_ns = config->delay_ns,
                     .iterations = config->iterations,
                     .duration_ns = config->duration_ns,
                     .early_ticks = config->early_ticks},
        .queue = queue_create(),
        .symbolizer = symbolizer_create(),
        .sink = config->sink,
        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
        .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .done = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    if (!config->native_only)
        symbolizer_read_runtimes(session->symbolizer);
    if (session->timer < 0 || session->wake < 0 || session->done < 0)
        error_set(err, "raise the limit on open files (ulimit -n)", "cannot create a timer: %s",
                  strerror(errno));
    else
        session->collector = collector_open(config, session->queue, err);
    if (session->collector && start_threads(session, err)) {
        read_kernel_names_first(session, config);
        return session;
    }
    session_destroy(session);
    return NULL;
}

void session_start(struct session *session)
{
    schedule_start(&session->schedule, collector_start(session->collector));
    pthread_mutex_lock(&session->lock);
    session->started = session->measuring = true;
    pthread_cond_broadcast(&session->changed);
    pthread_mutex_unlock(&session->lock);
}

bool session_request(struct session *session, enum request_kind kind, const char *text,
                     uint64_t number, struct error *err)
{
    struct pending_request request = {.what = {kind, text, number, err, false}};
    if (!session->started)
        return collector_request(session->collector, &request.what);
    pthread_mutex_lock(&session->lock);
    while (session->measuring && session->request)
        pthread_cond_wait(&session->changed, &session->lock);
    session->request = &request;
    eventfd_write(session->wake, 1);
    while (session->measuring && !request.answered)
        pthread_cond_wait(&session->changed, &session->lock);
    if (session->request == &request)
        session->request = NULL;
    pthread_mutex_unlock(&session->lock);
    if (!request.answered)
        return error_set(err, "start perftop again to measure more", "the measurement has ended");
    return request.granted;
}

int session_done_fd(const struct session *session)
{
    return session->done;
}

void session_finish(struct session *session, int exit_code, uint64_t peak_resident_bytes)
{
    pthread_mutex_lock(&session->lock);
    if (!session->finishing)
        session->end =
            (struct end_record){.exit_code = exit_code, .peak_resident_bytes = peak_resident_bytes};
    session->finishing = true;
    pthread_cond_broadcast(&session->changed);
    pthread_mutex_unlock(&session->lock);
    eventfd_write(session->wake, 1);
}

struct listing *session_annotate(struct session *session, uint32_t function)
{
    return symbolizer_annotate(session->symbolizer, function);
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    session_finish(session, -1, 0);
    for (size_t i = 0; i < session->thread_count; i++)
        pthread_join(session->threads[i], NULL);
    collector_destroy(session->collector);
    queue_destroy(session->queue);
    symbolizer_destroy(session->symbolizer);
    file_close(&session->timer);
    file_close(&session->wake);
    file_close(&session->done);
    free(session);
}
