#include "app/options/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "app/options/option_rules.h"
#include "app/options/option_table.h"
#include "app/options/option_values.h"
#include "app/pipeline/replay.h"
#include "base/os/clock.h"
#include "base/text/did_you_mean.h"
#include "base/text/text.h"

enum {
    USUAL_OVERHEAD_PERCENT = 5
};

enum {
    FIRST_LONG_CODE = UCHAR_MAX + 1, /* getopt_long returns this plus the row's index */
};

struct option_parser {
    struct options *options;
    int argc;
    char **argv;
    char letters[2 * OPTION_MAX_ROWS + sizeof("+:")];
    struct option names[OPTION_MAX_ROWS + 1];
    char typed[OPTION_MAX_ROWS][OPTION_MAX_SPELLING];
};

static void parser_describe(struct option_parser *parser)
{
    size_t count = 0;
    const struct option_row *rows = option_rows(&count);
    char *letter =
        stpcpy(parser->letters, "+:"); /* stop at the command; report a missing value as ':' */
    struct option *name = parser->names;
    for (size_t i = 0; i < count; i++) {
        const int takes = !rows[i].argument                      ? no_argument
                          : rows[i].value == VALUE_OPTIONAL_TEXT ? optional_argument
                                                                 : required_argument;
        if (rows[i].name)
            *name++ = (struct option){rows[i].name, takes, NULL, FIRST_LONG_CODE + (int)i};
        if (rows[i].letter)
            *letter++ = rows[i].letter;
        if (rows[i].letter && takes)
            *letter++ = ':';
    }
}

static const struct option_row *row_for_code(int code, char spelling[OPTION_MAX_SPELLING])
{
    size_t count = 0;
    if (code >= FIRST_LONG_CODE)
        return option_find(option_spelling(option_rows(&count) + code - FIRST_LONG_CODE, spelling));
    snprintf(spelling, OPTION_MAX_SPELLING, "-%c", code);
    return option_find(spelling);
}

static bool refuse_unknown(const char *word, struct error *err)
{
    char name[2 * OPTION_MAX_SPELLING];
    text_copy(name, sizeof(name), word + strspn(word, "-"));
    name[strcspn(name, "=")] = '\0';
    size_t count = 0;
    const struct option_row *rows = option_rows(&count);
    struct did_you_mean nearest = {.typed = name};
    for (size_t i = 0; i < count && strlen(name) > 1; i++)
        if (rows[i].name)
            did_you_mean_offer(&nearest, rows[i].name);
    error_set(err, "see perftop --help", "unknown option %s%s", word[1] == '-' ? "--" : "-", name);
    return nearest.count && error_remedy(err, "did you mean --%s?", nearest.best[0].name);
}

static bool refuse_missing(const struct option_row *row, const char *typed, struct error *err)
{
    error_set(err, NULL, "%s needs %s", typed,
              row->value == VALUE_TWO_TEXTS ? "two values" : "a value");
    return error_remedy(err, "write %s %s", typed, row->argument);
}

static bool refuse(int fault, const char *word, struct error *err)
{
    char typed[OPTION_MAX_SPELLING];
    const struct option_row *row = optopt ? row_for_code(optopt, typed) : NULL;
    if (!row)
        return refuse_unknown(word, err);
    if (fault != ':')
        return error_set(err, "drop the = and what follows it", "%s takes no value", typed);
    return refuse_missing(row, typed, err);
}

/* The next word, unless it is an option. */
static const char *take_word(struct option_parser *parser)
{
    const char *word = optind < parser->argc ? parser->argv[optind] : NULL;
    if (!word || (word[0] == '-' && word[1]))
        return NULL;
    optind++;
    return word;
}

static bool parser_take(struct option_parser *parser, int code, struct error *err)
{
    size_t count = 0;
    char spelling[OPTION_MAX_SPELLING];
    const struct option_row *row = row_for_code(code, spelling);
    char *typed = parser->typed[row - option_rows(&count)];
    if (*typed && (row->traits & TRAIT_ONCE))
        return error_set(err, "give it once", "%s is given twice", spelling);
    text_copy(typed, OPTION_MAX_SPELLING, spelling);

    const char *text = optarg;
    if (text && (strcmp(text, "--") == 0 || (text_starts_with(text, "--") && option_find(text))))
        return refuse_missing(row, typed, err); /* as in `-o -- ./app` */
    if (!text && row->value == VALUE_OPTIONAL_TEXT)
        text = take_word(parser);
    if (row->value == VALUE_TWO_TEXTS) {
        option_store(row, typed, text, parser->options, err);
        if (!(text = take_word(parser)))
            return refuse_missing(row, typed, err);
    }
    return option_store(row, typed, text, parser->options, err);
}

/* getopt would read -pid as -p id. */
static bool lacks_a_dash(const char *word)
{
    char spelling[OPTION_MAX_SPELLING];
    snprintf(spelling, sizeof(spelling), "-%s", word);
    return word[0] == '-' && word[1] != '-' && word[1] && option_find(spelling);
}

/* A file of samples in the place of a command stands for --replay, and options may follow it. */
static bool take_file(struct option_parser *parser, const char *word)
{
    if (parser->options->replay || optind >= parser->argc || word != parser->argv[optind] ||
        !replay_recognises(word))
        return false;
    size_t count = 0;
    text_copy(parser->typed[option_find("--replay") - option_rows(&count)], OPTION_MAX_SPELLING,
              "--replay");
    parser->options->replay = word;
    optind++;
    return true;
}

bool options_parse(struct options *options, int argc, char **argv, struct error *err)
{
    size_t formats = 0;
    *options = (struct options){
        .measure.overhead_percent = USUAL_OVERHEAD_PERCENT,
        .time.delay_ns = NS_PER_S,
        .output = {.format = report_formats(&formats), .top = REPORT_DEFAULT_TOP},
    };
    struct option_parser parser = {.options = options, .argc = argc, .argv = argv};
    parser_describe(&parser);
    optind = 0;
    for (;;) {
        const int at = optind ? optind : 1;
        const char *word = at < argc ? argv[at] : "";
        if (lacks_a_dash(word))
            return refuse_unknown(word, err);
        const int code = getopt_long(argc, argv, parser.letters, parser.names, NULL);
        if (code == -1 && optind >= argc && strcmp(word, "--") == 0)
            return error_set(err, "write perftop -- ./app", "no command follows --");
        if (code == -1 && take_file(&parser, word))
            continue;
        if (code == -1)
            break;
        if (code == '?' || code == ':')
            return refuse(code, word, err);
        if (!parser_take(&parser, code, err))
            return false;
    }
    options->target.command = optind < argc ? argv + optind : NULL;
    return options_settle(options, parser.typed, err);
}

void options_free(struct options *options)
{
    vec_free(&options->target.pids);
    vec_free(&options->target.tids);
    vec_free(&options->measure.events);
    vec_free(&options->measure.metric_sets);
    vec_free(&options->measure.metrics);
    vec_free(&options->gates);
}

bool options_have_target(const struct options *options)
{
    const struct target_options *target = &options->target;
    return options->replay || target->pids.count || target->tids.count || target->command ||
           target->all_cpus || cpuset_count(&target->cpus) || target->cgroup;
}
