#include "tests/support/planned_run.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/clock.h"

static pid_t start_target(void)
{
    const pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            pause();
    }
    return pid;
}

struct planned_run planned_run_start(struct planned *planned, struct record_sink sink)
{
    const pid_t target = start_target();
    const struct session_config config = {
        .target = {.scope = SCOPE_PROCESSES, .ids = &target, .id_count = 1, .inherit = true},
        .kernel = scripted_kernel(planned->scripted),
        .machine = scripted_machine(planned->scripted),
        .plan = planned->plan,
        .delay_ns = 3600 * NS_PER_S,
        .sink = sink,
    };
    struct session *session = session_open(&config, &planned->err);
    if (!session)
        fail_msg("%s", planned_error(planned));
    session_start(session);
    session_request(session, REQUEST_MEASURE, NULL, 1, &planned->err); /* waits for the start */
    return (struct planned_run){session, target};
}

void planned_run_finish(struct planned_run run)
{
    session_finish(run.session, -1, 0);
    session_destroy(run.session);
    kill(run.target, SIGKILL);
    waitpid(run.target, NULL, 0);
}
