#include "app/options/option_values.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/os/clock.h"
#include "base/text/text.h"

enum {
    MAX_ID = 4194304 /* the kernel's PID_MAX_LIMIT */
};

/* Decimal, with an optional exponent; not the hexadecimal, "inf" and "nan" that strtod allows. */
static long double parse_decimal(const char *text, const char **rest)
{
    char *end = NULL;
    const long double number = strtold(text, &end);
    *rest = end;
    return end > text && (size_t)(end - text) <= strspn(text, " 0123456789.eE+-") ? number : NAN;
}

static bool store_count(const struct option_row *row, const char *typed, const char *text,
                        uint64_t *out, struct error *err)
{
    const char *rest = NULL;
    const long double number = parse_decimal(text, &rest);
    if (!*rest && number >= row->least && number <= row->most && number == floorl(number)) {
        *out = (uint64_t)number;
        return true;
    }
    error_set(err, NULL, "bad number '%.64s' for %s", text, typed);
    if (row->most >= INT32_MAX && !(number > row->most))
        return error_remedy(err, "give a whole number, %ju or more", (uintmax_t)row->least);
    return error_remedy(err, "give a whole number from %ju to %ju", (uintmax_t)row->least,
                        (uintmax_t)row->most);
}

static bool store_percent(const struct option_row *row, const char *typed, const char *text,
                          double *out, struct error *err)
{
    const char *rest = NULL;
    const long double number = parse_decimal(text, &rest);
    if (!rest[*rest == '%'] && number >= row->least && number <= row->most) {
        *out = (double)number;
        return true;
    }
    error_set(err, NULL, "bad percentage '%.64s' for %s", text, typed);
    return error_remedy(err, "give a number from %ju to %ju", (uintmax_t)row->least,
                        (uintmax_t)row->most);
}

static bool store_time(const struct option_row *row, const char *typed, const char *text,
                       uint64_t *out, struct error *err)
{
    static const struct {
        const char *suffix;
        uint64_t ns;
    } units[] = {{"ms", NS_PER_MS}, {"s", NS_PER_S}, {"m", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}};
    const bool seconds = row->value == VALUE_SECONDS;
    const double plain_unit = seconds ? NS_PER_S : NS_PER_MS;
    const char *suffix = NULL;
    const double number = (double)parse_decimal(text, &suffix);
    double ns = *suffix ? NAN : round(number * plain_unit);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(suffix, units[i].suffix) == 0)
            ns = round(number * (double)units[i].ns);
    if (ns >= (double)row->least && ns <= (double)row->most) {
        *out = (uint64_t)ns;
        return true;
    }
    error_set(err, NULL, "bad time '%.64s' for %s", text, typed);
    return error_remedy(err, "give %s from %g to %.0f%s", seconds ? "seconds" : "milliseconds",
                        (double)row->least / plain_unit, (double)row->most / plain_unit,
                        *suffix == ',' ? ", with a point as the decimal mark" : "");
}

static bool has_id(const id_list *ids, pid_t wanted)
{
    vec_each (id, ids)
        if (*id == wanted)
            return true;
    return false;
}

/* White space separates too, for -p "$(pgrep name)". */
static bool store_ids(const char *typed, const char *text, id_list *ids, struct error *err)
{
    static const char separators[] = ", \t\r\n";
    const char *next = text + strspn(text, separators);
    if (!*next)
        return error_set(err, "give a number; perftop alone opens a picker", "%s got no id", typed);
    while (*next) {
        char *end = NULL;
        const long id = strtol(next, &end, 10);
        if (!isdigit((unsigned char)*next) || !strchr(separators, *end) || id < 1)
            return error_set(err, "give numbers, as from pgrep NAME; perftop alone opens a picker",
                             "bad id '%.64s' for %s", text, typed);
        if (id > MAX_ID)
            return error_set(err, "check the id with ps", "no such id for %s: %.64s", typed, text);
        if (!has_id(ids, (pid_t)id))
            vec_push(ids, (pid_t)id);
        if (ids->count > OPTIONS_MAX_IDS)
            return error_set(err, "attach to their parent, or use -G or -a",
                             "%s takes at most %d ids", typed, OPTIONS_MAX_IDS);
        next = end + strspn(end, separators);
    }
    return true;
}

static bool store_choice(const struct option_row *row, const char *typed, const char *text,
                         void *field, struct error *err)
{
    struct buffer all = {0};
    const char *choice = NULL;
    unsigned index = 0;
    for (; (choice = option_choice(row, index)) && strcasecmp(choice, text) != 0; index++)
        buffer_printf(&all, "%s%s", index ? ", " : "choose one of ", choice);
    if (!choice)
        error_set(err, buffer_text(&all), "unknown value '%.64s' for %s", text, typed);
    else if (row->value == VALUE_FORMAT)
        *(const struct report_format **)field = report_format_find(choice);
    else
        memcpy(field, &index, sizeof(index));
    buffer_free(&all);
    return choice != NULL;
}

bool option_store(const struct option_row *row, const char *typed, const char *text,
                  struct options *options, struct error *err)
{
    void *field = (char *)options + row->field;
    switch (row->value) {
    case VALUE_NONE:
        break;
    case VALUE_FLAG:
        *(bool *)field = true;
        break;
    case VALUE_TEXT:
        if (!*text && field != &options->output.tag)
            return error_set(err, "check that a shell variable in it is set", "%s got an empty %s",
                             typed, row->argument);
        *(const char **)field = text;
        break;
    case VALUE_OPTIONAL_TEXT:
        *(const char **)field = text;
        break;
    case VALUE_TWO_TEXTS:
        ((const char **)field)[*(const char **)field != NULL] = text;
        break;
    case VALUE_TEXT_LIST:
        vec_push((text_list *)field, text);
        break;
    case VALUE_COUNT:
        return store_count(row, typed, text, field, err);
    case VALUE_PERCENT:
        return store_percent(row, typed, text, field, err);
    case VALUE_SECONDS:
    case VALUE_MILLISECONDS:
        return store_time(row, typed, text, field, err);
    case VALUE_IDS:
        return store_ids(typed, text, field, err);
    case VALUE_CPUS:
        return (cpuset_parse(field, text) && cpuset_count(field)) ||
               error_set(err, "give numbers and ranges, as in 0-3,8", "bad CPU list '%.64s' for %s",
                         text, typed);
    case VALUE_CHOICE:
    case VALUE_FORMAT:
        return store_choice(row, typed, text, field, err);
    case VALUE_AUTO_CALL_GRAPH:
        if (*(enum call_graph *)field == CALL_GRAPH_NONE)
            *(enum call_graph *)field = CALL_GRAPH_AUTO;
        break;
    }
    return true;
}
