/* The lines of the input are -e, -s and --metric. On a hybrid CPU, they are either refused with a
 * cause, or give a plan that keeps its promises. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/planned.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writing the machine's files costs far more than a plan does, so one serves every input. */
static struct planned planned;

static void remove_machine(void)
{
    planned_free(&planned);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!planned.scripted) {
        planned = planned_on((struct scripted_options){.model = SCRIPTED_ALDER_LAKE});
        atexit(remove_machine);
    }
    char *text = xstrndup((const char *)data, size);
    char *rest = text;
    const char *list = strsep(&rest, "\n");
    const char *leading = strsep(&rest, "\n");
    const char *metric = rest;
    const struct plan_request request = {WITH_EVENTS(list), .sample_event = leading,
                                         .metrics = &metric, .metric_count = metric != NULL};
    planned.err.cause[0] = '\0';
    if (planned_make(&planned, request) ? planned_fault(planned.view) != NULL
                                        : !planned.err.cause[0])
        abort();
    free(text);
    return 0;
}
