#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "app/dashboard/dashboard.h"
#include "app/modes/batch.h"
#include "app/modes/diff_mode.h"
#include "app/modes/doctor.h"
#include "app/modes/list.h"
#include "app/options/complete.h"
#include "app/options/help.h"
#include "app/selftest/selftest.h"
#include "app/stderr_message.h"
#include "base/os/file.h"

/* Keeps a file that is opened later from becoming a closed standard stream. /dev/null is opened
 * the wrong way round, so that using it fails as the closed stream would. */
static void hold_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

static int print_and_free(struct buffer *text)
{
    const int status = outfile_print(text->bytes, text->size);
    buffer_free(text);
    return status;
}

static bool list_with_settings(const struct options *options, const struct machine *machine,
                               struct buffer *text, struct error *err)
{
    struct settings settings = {0};
    const char *definitions[SETTINGS_MAX_ENTRIES];
    bool good = !options->config || settings_load(&settings, options->config, err);
    if (good) {
        const struct plan_request own = settings_definitions(&settings, definitions);
        good = list_events(machine, kernel_linux(), &own, options->pattern, text, err);
    }
    settings_free(&settings);
    return good;
}

static int describe_machine(const struct options *options)
{
    struct machine *machine = machine_open("");
    struct buffer text = {0};
    struct error err;
    int status = EXIT_SUCCESS;
    if (options->mode == MODE_DOCTOR)
        doctor_report(machine, kernel_linux(), &text);
    else if (!list_with_settings(options, machine, &text, &err))
        status = stderr_error(&err);
    machine_close(machine);
    const int printed = print_and_free(&text);
    return status ? status : printed;
}

static int measure_or_replay(const struct options *options, struct signals *signals)
{
    struct error err;
    const bool wants_dashboard = !options->output.batch && isatty(STDOUT_FILENO);
    int keyboard = wants_dashboard ? dashboard_open_keyboard(&err) : -1;
    if (keyboard < 0 && !options_have_target(options)) {
        stderr_message("there is nothing to measure, and %s; give -p PID, -a or -- COMMAND",
                       wants_dashboard ? err.cause : "the process picker needs the dashboard");
        return EXIT_PERFTOP_FAILED;
    }
    if (keyboard < 0 && wants_dashboard)
        stderr_message("%s; printing text reports instead, as --batch does", err.cause);

    struct run run;
    int status = EXIT_SUCCESS;
    if (!run_open(&run, options, signals, keyboard >= 0, &err))
        status = stderr_error(&err);
    else
        status = keyboard >= 0 ? dashboard_run(&run, keyboard) : batch_run(&run);
    run_close(&run);
    file_close(&keyboard);
    return status;
}

static int perform(const struct options *options, struct signals *signals)
{
    struct buffer text = {0};
    switch (options->mode) {
    case MODE_MEASURE:
    case MODE_REPLAY:
        return measure_or_replay(options, signals);
    case MODE_DIFF:
        return diff_mode_run(options);
    case MODE_LIST:
    case MODE_DOCTOR:
        return describe_machine(options);
    case MODE_SELFTEST:
        return selftest_run(signals);
    case MODE_HELP:
        help_write(&text);
        break;
    case MODE_VERSION:
        buffer_add_text(&text, "perftop " PERFTOP_VERSION "\n");
        break;
    }
    return print_and_free(&text);
}

/* Each tick frees what the next allocates again. Returning that to the kernel in between would
 * cost a page fault for each page, and an interrupt on the target's CPUs. */
static void keep_freed_memory(void)
{
#ifdef M_TRIM_THRESHOLD /* musl has no such setting */
    enum {
        KEPT_BYTES = 1 << 20
    };
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_BYTES);
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
#endif
}

int main(int argc, char **argv)
{
    struct signals signals;
    keep_freed_memory();
    hold_closed_streams();
    signals_init(&signals);
    if (argc > 1 && strcmp(argv[1], COMPLETE_OPTION) == 0) {
        struct buffer answer = {0};
        complete_words(&answer, argv + 2, (size_t)argc - 2);
        return print_and_free(&answer);
    }
    struct options options;
    struct error err;
    const int status = options_parse(&options, argc, argv, &err) ? perform(&options, &signals)
                                                                 : stderr_error(&err);
    options_free(&options);
    return status;
}
