#include "report/profiles/pprof.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/os/clock.h"
#include "base/text/text.h"
#include "report/profiles/gzip.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
};

enum proto_field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    VALUE_TYPE = 1,
    VALUE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    ENTRY_ID = 1, /* of a mapping, a location or a function */
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
    FUNCTION_START_LINE = 5,
};

struct pprof_profile {
    struct buffer bytes;
    struct map strings; /* positions, by the text's address */
    struct map mappings;
    struct map functions;
    struct map locations;
};

static void add_varint(struct buffer *out, uint64_t number)
{
    for (bool more = true; more; number >>= 7) {
        more = number > 0x7f;
        *(uint8_t *)buffer_extend(out, 1) = (uint8_t)((number & 0x7f) | (more ? 0x80 : 0));
    }
}

static void add_number(struct buffer *out, enum proto_field field, uint64_t number)
{
    add_varint(out, (uint64_t)field << 3 | WIRE_VARINT);
    add_varint(out, number);
}

static void add_amount(struct buffer *out, enum proto_field field, double amount)
{
    add_number(out, field, amount > 0 ? (uint64_t)fmin(rint(amount), 0x1p62) : 0);
}

/* Frees `content`. */
static void add_nested(struct buffer *out, enum proto_field field, struct buffer *content)
{
    add_varint(out, (uint64_t)field << 3 | WIRE_BYTES);
    add_varint(out, content->size);
    buffer_add(out, buffer_text(content), content->size);
    buffer_free(content);
}

static uint64_t string_index(struct pprof_profile *profile, const char *text)
{
    if (*text && !map_get(&profile->strings, (uintptr_t)text)) {
        struct buffer printable = {0};
        text_add_printable(&printable, text);
        add_nested(&profile->bytes, PROFILE_STRING, &printable);
        map_put(&profile->strings, (uintptr_t)text, profile->strings.count + 1);
    }
    return map_get(&profile->strings, (uintptr_t)text);
}

static void add_value_type(struct pprof_profile *profile, enum proto_field field, const char *type,
                           const char *unit)
{
    struct buffer message = {0};
    add_number(&message, VALUE_TYPE, string_index(profile, type));
    add_number(&message, VALUE_UNIT, string_index(profile, unit));
    add_nested(&profile->bytes, field, &message);
}

static uint64_t mapping_id(struct pprof_profile *profile, const struct module *module)
{
    if (!map_get(&profile->mappings, module->id)) {
        map_put(&profile->mappings, module->id, profile->mappings.count + 1);
        struct buffer mapping = {0};
        add_number(&mapping, ENTRY_ID, profile->mappings.count);
        add_number(&mapping, MAPPING_FILE, string_index(profile, module->path));
        add_number(&mapping, MAPPING_BUILD_ID, string_index(profile, module->build_id));
        add_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
        add_nested(&profile->bytes, PROFILE_MAPPING, &mapping);
    }
    return map_get(&profile->mappings, module->id);
}

static uint64_t function_id(struct pprof_profile *profile, const struct function *function)
{
    if (!map_get(&profile->functions, function->id)) {
        map_put(&profile->functions, function->id, profile->functions.count + 1);
        struct buffer message = {0};
        add_number(&message, ENTRY_ID, profile->functions.count);
        add_number(&message, FUNCTION_NAME, string_index(profile, function->name));
        add_number(&message, FUNCTION_FILE, string_index(profile, function->file));
        add_number(&message, FUNCTION_START_LINE, function->line);
        add_nested(&profile->bytes, PROFILE_FUNCTION, &message);
    }
    return map_get(&profile->functions, function->id);
}

/* A location is a function, followed in `frames` by those inlined into it at that point.
 * Stacks do not say where in a function each call is, so lines are those of the definitions. */
static uint64_t location_id(struct pprof_profile *profile, const struct function *const *frames,
                            size_t count)
{
    uint64_t key = 0;
    for (size_t i = 0; i < count; i++)
        key = hash_number(key + 1) ^ frames[i]->id;
    if (!map_get(&profile->locations, key)) {
        map_put(&profile->locations, key, profile->locations.count + 1);
        struct buffer location = {0};
        add_number(&location, ENTRY_ID, profile->locations.count);
        add_number(&location, LOCATION_MAPPING, mapping_id(profile, frames[0]->module));
        while (count--) {
            struct buffer line = {0};
            add_number(&line, LINE_FUNCTION, function_id(profile, frames[count]));
            add_number(&line, LINE_NUMBER, frames[count]->line);
            add_nested(&location, LOCATION_LINE, &line);
        }
        add_nested(&profile->bytes, PROFILE_LOCATION, &location);
    }
    return map_get(&profile->locations, key);
}

static void add_label(struct pprof_profile *profile, struct buffer *sample, const char *key,
                      const char *text)
{
    if (!*text)
        return;
    struct buffer label = {0};
    add_number(&label, LABEL_KEY, string_index(profile, key));
    add_number(&label, LABEL_TEXT, string_index(profile, text));
    add_nested(sample, SAMPLE_LABEL, &label);
}

static void add_sample(struct pprof_profile *profile, const struct snapshot *snapshot,
                       const struct stack_row *row)
{
    const struct function *frames[STACK_MAX_DEPTH];
    struct buffer locations = {0};
    size_t end = stack_frames(snapshot, row->stack, frames);
    for (size_t i = end; i-- > 0;) {
        if (i && frames[i]->inlined)
            continue;
        add_varint(&locations, location_id(profile, frames + i, end - i));
        end = i;
    }
    struct buffer sample = {0};
    add_nested(&sample, SAMPLE_LOCATIONS, &locations);
    if (!snapshot->off_cpu || !snapshot->waits_estimated)
        add_amount(&sample, SAMPLE_VALUE, row->samples);
    add_amount(&sample, SAMPLE_VALUE, row->weight);
    add_label(profile, &sample, "thread", row->thread);
    add_label(profile, &sample, "reason", wait_reason_name(row->reason));
    add_nested(&profile->bytes, PROFILE_SAMPLE, &sample);
}

/* Readers take the first mapping for the program itself. */
static void add_main_mapping(struct pprof_profile *profile, const struct snapshot *snapshot,
                             const struct stack_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct function *function = stack_culprit(snapshot, table->rows[i].stack);
        if (function && *function->module->path == '/' && !strstr(function->module->name, ".so")) {
            mapping_id(profile, function->module);
            return;
        }
    }
}

static void add_header(struct pprof_profile *profile, const struct snapshot *snapshot,
                       const struct query_totals *totals, const char *tag)
{
    const bool waits = snapshot->off_cpu;
    const bool timed = waits || !snapshot->leading || snapshot->leading->unit.kind == UNIT_NS;
    const char *type = waits ? "delay" : timed ? "cpu" : snapshot->leading->name;
    const char *unit = timed ? "nanoseconds" : "count";
    if (!snapshot->off_cpu || !snapshot->waits_estimated)
        add_value_type(profile, PROFILE_SAMPLE_TYPE, waits ? "contentions" : "samples", "count");
    add_value_type(profile, PROFILE_SAMPLE_TYPE, type, unit);
    add_value_type(profile, PROFILE_PERIOD_TYPE, waits ? "contentions" : type,
                   waits ? "count" : unit);
    add_amount(&profile->bytes, PROFILE_PERIOD,
               !waits && totals->samples > 0 ? totals->weight / totals->samples : 1);
    add_amount(&profile->bytes, PROFILE_TIME,
               (double)snapshot->unix_ns - snapshot->elapsed_s * NS_PER_S);
    add_amount(&profile->bytes, PROFILE_DURATION, snapshot->seconds[SPAN_TOTAL] * NS_PER_S);
    add_number(&profile->bytes, PROFILE_COMMENT, string_index(profile, snapshot->command));
    if (report_exports_estimates(snapshot))
        add_number(&profile->bytes, PROFILE_COMMENT,
                   string_index(profile, snapshot->waits_estimated
                                             ? "delays are estimated from periodic looks"
                                             : "delays are estimated from random windows"));
    if (*tag)
        add_number(&profile->bytes, PROFILE_COMMENT, string_index(profile, tag));
}

void pprof_write(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    const struct query query = report_export_query(snapshot);
    struct stack_table table = stacks_of(snapshot, &query, STACKS_BY_THREAD_NAME);
    struct pprof_profile profile = {0};
    add_nested(&profile.bytes, PROFILE_STRING, &(struct buffer){0}); /* the first must be empty */
    add_header(&profile, snapshot, &table.totals, report_tag(report));
    add_main_mapping(&profile, snapshot, &table);
    for (size_t i = 0; i < table.count; i++)
        add_sample(&profile, snapshot, &table.rows[i]);
    gzip_add(report->out, &profile.bytes);
    stack_table_free(&table);
    buffer_free(&profile.bytes);
    map_free(&profile.strings);
    map_free(&profile.mappings);
    map_free(&profile.functions);
    map_free(&profile.locations);
}
