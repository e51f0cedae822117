#include "app/modes/fail_if.h"

#include "app/stderr_message.h"
#include "events/catalog.h"

bool verdict_init(struct verdict *verdict, const struct options *options, struct error *err)
{
    vec_each (formula, &options->gates) {
        struct fail_condition *gate =
            fail_condition_parse(*formula, options->mode == MODE_DIFF, err);
        if (!gate)
            return false;
        fail_condition_respell(gate, catalog_portable_name);
        vec_push(&verdict->gates, gate);
    }
    return true;
}

void verdict_free(struct verdict *verdict)
{
    vec_each (gate, &verdict->gates)
        fail_condition_free(*gate);
    vec_free(&verdict->gates);
}

/* A build that crashes early is cheap by every count. */
static bool rests_on_failure(const struct snapshot *summary, const char *which)
{
    if (summary->exit_code > 0)
        complain(
            "--fail-if rests on %s whose command failed with status %d; mend it, and measure again",
            which, summary->exit_code);
    return summary->exit_code > 0;
}

/* That may be meant, as with a server and --duration. */
static void note_if_stopped(const struct snapshot *summary, const char *which)
{
    if (summary->scope == SCOPE_COMMAND && summary->exit_code < 0)
        complain("--fail-if judges %s that was stopped after %.2f s, before its command ended",
                 which, summary->elapsed_s);
}

int verdict_reach(const struct verdict *verdict, const struct snapshot *summary,
                  const struct diff *diff, bool incomplete)
{
    if (!verdict->gates.count)
        return 0;
    if (diff ? rests_on_failure(diff->before, "an old run") ||
                   rests_on_failure(diff->after, "a new run")
             : summary && rests_on_failure(summary, "a run"))
        return EXIT_GATE_FAILED;
    if (incomplete || (!summary && !diff)) {
        complain("--fail-if rests on a run that is missing or cut short; measure it again");
        return EXIT_GATE_FAILED;
    }
    note_if_stopped(diff ? diff->before : summary, diff ? "an old run" : "a run");
    if (diff)
        note_if_stopped(diff->after, "a new run");
    int status = 0;
    vec_each (gate, &verdict->gates) {
        struct buffer why = {0};
        if (!(diff ? fail_condition_passes_diff(*gate, diff, &why)
                   : fail_condition_passes(*gate, summary, &why)))
            status = EXIT_GATE_FAILED;
        if (why.size)
            complain("%s", buffer_text(&why));
        buffer_free(&why);
    }
    return status;
}
