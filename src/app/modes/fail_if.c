#include "app/modes/fail_if.h"

#include "app/stderr_message.h"
#include "events/catalog.h"
#include "events/metrics/metric_table.h"
#include "symbols/recorded/recorded_binary.h"

/* `context` is the path that --symfs gave, or NULL. */
static enum function_presence find_function(const void *context, const struct module *module,
                                            const char *name, function_matcher *is_named)
{
    char *symfs = context ? realpath(context, NULL) : NULL;
    const struct code_module code = {
        .path = module->path, .build_id = module->build_id, .kernel = module->kernel};
    const enum function_presence found = recorded_binary_find_function(
        &code, &(struct recorded_origin){.symfs = symfs}, name, is_named);
    free(symfs);
    return found;
}

bool fail_if_init(struct fail_if *fail_if, const struct options *options, struct error *err)
{
    vec_each (formula, &options->gates) {
        struct fail_condition *condition =
            fail_condition_parse(*formula, options->mode == MODE_DIFF, err);
        if (!condition)
            return false;
        fail_condition_respell(condition, catalog_portable_name);
        fail_condition_set_finder(condition,
                                  (struct function_finder){find_function, options->symfs});
        vec_push(&fail_if->gates, condition);
    }
    return true;
}

void fail_if_free(struct fail_if *fail_if)
{
    vec_each (condition, &fail_if->gates)
        fail_condition_free(*condition);
    vec_free(&fail_if->gates);
}

/* A command that crashes early looks cheap by every count, so it must not pass. */
static bool rests_on_failure(const struct snapshot *summary, const char *which)
{
    if (summary->exit_code > 0)
        stderr_message(
            "--fail-if rests on %s whose command failed with status %d; mend it, and measure again",
            which, summary->exit_code);
    return summary->exit_code > 0;
}

/* This is only a notice, since stopping may be intended, as with a server and --duration. */
static void note_if_stopped(const struct snapshot *summary, const char *which)
{
    if (summary->scope == SCOPE_COMMAND && summary->exit_code < 0)
        stderr_message(
            "--fail-if judges %s that was stopped after %.2f s, before its command ended", which,
            summary->elapsed_s);
}

int fail_if_judge(const struct fail_if *fail_if, const struct snapshot *summary,
                  const struct diff *diff, bool incomplete)
{
    if (!fail_if->gates.count)
        return 0;
    struct error err;
    vec_each (condition, &fail_if->gates)
        if ((diff || summary) &&
            !fail_condition_check_names(*condition, diff, summary, metric_table_has, &err))
            return stderr_error(&err);
    if (diff ? rests_on_failure(diff->before, "an old run") ||
                   rests_on_failure(diff->after, "a new run")
             : summary && rests_on_failure(summary, "a run"))
        return EXIT_GATE_FAILED;
    if (incomplete || (!summary && !diff)) {
        stderr_message("--fail-if rests on a run that is missing or cut short; measure it again");
        return EXIT_GATE_FAILED;
    }
    note_if_stopped(diff ? diff->before : summary, diff ? "an old run" : "a run");
    if (diff)
        note_if_stopped(diff->after, "a new run");
    int status = 0;
    vec_each (condition, &fail_if->gates) {
        struct buffer why = {0};
        if (!(diff ? fail_condition_passes_diff(*condition, diff, &why)
                   : fail_condition_passes(*condition, summary, &why)))
            status = EXIT_GATE_FAILED;
        if (why.size)
            stderr_message("%s", buffer_text(&why));
        buffer_free(&why);
    }
    return status;
}
