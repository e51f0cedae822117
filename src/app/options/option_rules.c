#include "app/options/option_rules.h"

#include <string.h>

#include "base/os/clock.h"

enum {
    TIMELINE_DELAY_MS = 100
};

typedef char (*typed_options)[OPTION_MAX_SPELLING];

static const struct {
    const char *first;
    const char *others[8];
    const char *remedy;
} conflicts[] = {
    {"-p", {"-t", "-a", "-C", "-G"}, "choose one kind of target"},
    {"-t", {"-a", "-C", "-G"}, "choose one kind of target"},
    {"--no-inherit", {"-a", "-C", "-G"}, "drop it: it applies to processes and threads"},
    {"-F", {"-c"}, "sample by frequency or by period"},
    {"--no-sample", {"-s", "-F", "-c", "-g", "--data"}, "drop one of them"},
    {"-r", {"--listen"}, "serve a single run"},
};

/* The option as it was typed, or NULL if it was not. */
static const char *given(typed_options typed, const char *spelling)
{
    size_t count = 0;
    const char *text = typed[option_find(spelling) - option_rows(&count)];
    return *text ? text : NULL;
}

static bool check_conflicts(typed_options typed, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(conflicts); i++) {
        const char *first = given(typed, conflicts[i].first);
        for (const char *const *other = conflicts[i].others; first && *other; other++)
            if (given(typed, *other))
                return error_set(err, conflicts[i].remedy, "%s cannot be combined with %s", first,
                                 given(typed, *other));
    }
    return true;
}

/* Sets the mode, and refuses options that would have no effect in it. */
static bool settle_mode(struct options *options, typed_options typed, struct error *err)
{
    size_t count = 0;
    const struct option_row *rows = option_rows(&count);
    const char *selector = NULL;
    for (size_t i = 0; i < count; i++) {
        options->output.batch |= *typed[i] && (rows[i].traits & TRAIT_BATCH);
        if (*typed[i] && rows[i].mode > options->mode) {
            options->mode = rows[i].mode;
            selector = typed[i];
        }
    }
    if (options->mode == MODE_MEASURE && options->symfs)
        return error_set(err, "drop it", "--symfs applies only to --replay and --diff");
    if (options->mode == MODE_MEASURE || options->mode >= MODE_HELP)
        return true;
    if (options->target.command)
        return error_set(err, "drop it, or quote it together with the word before",
                         "%s runs no command, but got '%.64s'", selector,
                         options->target.command[0]);
    const unsigned trait = options->mode == MODE_REPLAY ? TRAIT_REPLAY
                           : options->mode == MODE_DIFF ? TRAIT_DIFF
                                                        : 0;
    for (size_t i = 0; i < count; i++) {
        const bool harmless = rows[i].group == GROUP_HELP && rows[i].mode == MODE_MEASURE;
        const bool measures = trait && typed[i] != given(typed, "--record");
        if (*typed[i] && typed[i] != selector && !harmless && !(rows[i].traits & trait))
            return error_set(err, measures ? "give it when measuring, with --record" : "drop it",
                             "%s cannot be combined with %s", typed[i], selector);
    }
    return true;
}

static bool settle_output(struct options *options, typed_options typed, struct error *err)
{
    struct output_options *output = &options->output;
    output->record_to_stdout = output->record && strcmp(output->record, "-") == 0;
    if (output->record_to_stdout) {
        output->batch = true;
        if (output->path ? strcmp(output->path, "-") == 0 : given(typed, "--format") != NULL)
            return error_set(err, "send the report to a file with -o FILE",
                             "--record - takes standard output for itself");
    }
    if (output->path && strcmp(output->path, "-") == 0)
        output->path = NULL;
    if (output->append && !output->path)
        return error_set(err, "name the file with -o FILE", "--append has nothing to add to");
    if (output->append && !output->format->appendable)
        return error_set(err, "drop --append", "a file holds only one %s report",
                         output->format->name);
    if (options->mode == MODE_DIFF && !output->format->diff)
        return error_set(err, "use --format text, json, csv or svg",
                         "a diff cannot be printed as %s", output->format->name);
    if (output->tag && strlen(output->tag) > OPTIONS_MAX_TAG)
        return error_set(err, "shorten it", "the tag is longer than %d bytes", OPTIONS_MAX_TAG);
    return true;
}

static bool settle_sampling(struct options *options, typed_options typed, struct error *err)
{
    struct measure_options *measure = &options->measure;
    const struct report_format *format = options->output.format;
    if (measure->no_sample && !measure->off_cpu && format->needs_samples)
        return error_set(err, "drop --no-sample", "the %s format holds nothing but samples",
                         format->name);
    if (measure->no_sample && !measure->off_cpu && measure->call_graph != CALL_GRAPH_NONE)
        return error_set(err, "drop one of them", "--no-sample leaves no stacks for --call-graph");
    const bool inlined = options->output.inlined;
    if (inlined && (measure->no_sample ||
                    (given(typed, "--call-graph") && measure->call_graph == CALL_GRAPH_NONE)))
        return error_set(err, "drop one of them",
                         "--inline needs the call graphs that %s turns off",
                         measure->no_sample ? "--no-sample" : "--call-graph none");
    if ((format->needs_samples || inlined) && !given(typed, "--call-graph"))
        measure->call_graph = CALL_GRAPH_AUTO;
    /* A counter's graph has one point for each interval. */
    if (format->needs_timeline && !given(typed, "-d") && !given(typed, "-I") &&
        !options->time.iterations)
        options->time.delay_ns = TIMELINE_DELAY_MS * NS_PER_MS;
    return true;
}

bool options_settle(struct options *options, char typed[][OPTION_MAX_SPELLING], struct error *err)
{
    if (!settle_mode(options, typed, err))
        return false;
    if (options->mode >= MODE_LIST)
        return true;
    if (options->time.repeat && !options->target.command)
        return error_set(err, "add -- COMMAND", "%s has no command to repeat", given(typed, "-r"));
    if (options->mode == MODE_DIFF && !strcmp(options->diff[0], "-") &&
        !strcmp(options->diff[1], "-"))
        return error_set(err, "name a file for the other", "only one recording can be piped in");
    return check_conflicts(typed, err) && settle_output(options, typed, err) &&
           settle_sampling(options, typed, err);
}
