#include "app/settings/settings.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <strings.h>

#include "base/os/file.h"
#include "base/text/did_you_mean.h"
#include "base/text/formula.h"
#include "base/text/text.h"

#define BLANKS " \t"

enum {
    NEVER_IN_UTF8 = 0xfe,
    NO_BREAK_SPACE = 0xa0,
    BYTE_ORDER_MARK = 0xfeff,
    DOS_END_OF_FILE = 0x1a,
};

const char *setting_name(enum setting_key key)
{
    static const char *const names[SETTING_KEY_COUNT] = {
        [SETTING_VERSION] = "version",
        [SETTING_METRIC] = "metric",
        [SETTING_SET] = "set",
        [SETTING_EVENTS] = "events",
        [SETTING_METRICS] = "metrics",
        [SETTING_THEME] = "theme",
        [SETTING_COLUMNS] = "columns",
        [SETTING_THREAD_SORT] = "thread-sort",
        [SETTING_SYMBOL_SORT] = "symbol-sort",
        [SETTING_HIDE_IDLE] = "hide-idle",
        [SETTING_BY_PROCESS] = "by-process",
    };
    return names[key];
}

/* Windows tools save "Unicode" as UTF-16 with a byte order mark, which iconv reads. */
static void add_utf16(struct buffer *out, const char *bytes, size_t size)
{
    size_t room = 2 * size;
    char *next = memset(buffer_extend(out, room), 0, room);
    iconv_t decoder = iconv_open("UTF-8//IGNORE", "UTF-16");
    if (decoder == (iconv_t)-1)
        return;
    iconv(decoder, (char **)&bytes, &size, &next, &room);
    iconv_close(decoder);
    buffer_truncate(out, out->size - room);
}

bool settings_decode(struct buffer *out, const char *bytes, size_t size)
{
    struct buffer raw = {0};
    if (size && (unsigned char)*bytes >= NEVER_IN_UTF8)
        add_utf16(&raw, bytes, size);
    else
        buffer_add(&raw, bytes, size);
    const char *text = buffer_text(&raw);
    const bool is_text = strlen(text) == raw.size;
    for (uint32_t character = 0; (character = text_next(&text));) {
        if (character == '\r' && *text != '\n')
            text_add_character(out, '\n');
        else if (character == NO_BREAK_SPACE)
            text_add_character(out, ' ');
        else if (character != '\r' && character != BYTE_ORDER_MARK && character != DOS_END_OF_FILE)
            text_add_character(out, character);
    }
    if (out->size && !text_ends_with(out->bytes, "\n"))
        buffer_add_text(out, "\n");
    buffer_free(&raw);
    return is_text;
}

size_t settings_comment_start(const char *line)
{
    size_t at = 0;
    for (; line[at]; at++)
        if ((at == 0 || strchr(BLANKS, line[at - 1])) && strchr("#;", line[at]))
            break;
    return at;
}

bool settings_same_name(const char *first, const char *second)
{
    first += strspn(first, BLANKS);
    second += strspn(second, BLANKS);
    const size_t length = strcspn(first, "=" BLANKS);
    return length == strcspn(second, "=" BLANKS) && strncasecmp(first, second, length) == 0;
}

bool settings_blame(const struct settings *settings, unsigned line, struct error *err)
{
    const struct error inner = *err;
    return error_set(err, inner.remedy, "%s, line %u: %s", settings->path, line, inner.cause);
}

static void lower_case(char *text)
{
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

static bool find_key(char *word, enum setting_key *key, struct error *err)
{
    for (char *gap = word; (gap = strpbrk(gap, "_" BLANKS));)
        *gap = '-';
    struct did_you_mean nearest = {.typed = word};
    for (*key = 0; *key < SETTING_KEY_COUNT; ++*key) {
        if (*key == SETTING_METRIC || *key == SETTING_SET)
            continue;
        if (strcasecmp(word, setting_name(*key)) == 0)
            return true;
        did_you_mean_offer(&nearest, setting_name(*key));
    }
    error_set(err, "see SETTINGS in perftop(1)", "unknown setting '%.64s'", word);
    return nearest.count && error_remedy(err, "did you mean %s?", nearest.best[0].name);
}

/* Splits "metric NAME" or "set NAME". Returns the name, or NULL for any other key. */
static char *take_defined_name(char *words, enum setting_key *key)
{
    const size_t length = strcspn(words, "." BLANKS);
    for (*key = SETTING_METRIC; *key <= SETTING_SET; ++*key)
        if (words[length] && length == strlen(setting_name(*key)) &&
            strncasecmp(words, setting_name(*key), length) == 0)
            return text_trim(words + length + 1);
    return NULL;
}

static char *unquote(char *value, const char *quotes)
{
    const size_t length = strlen(value);
    if (length < 2 || !strchr(quotes, *value) || strchr(value + 1, *value) != value + length - 1)
        return value;
    value[length - 1] = '\0';
    return text_trim(value + 1);
}

/* Lower case, without blanks around commas and without empty items. */
static char *tidy_list(char *list)
{
    struct buffer tidy = {0};
    lower_case(list);
    for (char *item = NULL; (item = strsep(&list, ","));)
        if (*(item = text_trim(item)))
            buffer_printf(&tidy, "%s%s", tidy.size ? "," : "", item);
    return buffer_take(&tidy);
}

static char *read_switch(const char *value, struct error *err)
{
    static const char *const words[] = {"yes", "no", "true", "false", "on", "off", "1", "0"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return xstrdup(words[i % 2]);
    error_set(err, "write yes or no", "bad value '%.64s'", value);
    return NULL;
}

static char *read_version(const char *value, struct error *err)
{
    char *end = NULL;
    const double version = strtod(value, &end);
    if (!*end && version == SETTINGS_VERSION)
        return xstrdup(value);
    if (!*end && version > SETTINGS_VERSION)
        error_set(err, "upgrade perftop, or move the file away",
                  "these settings are of version %.16s, from a newer perftop", value);
    else
        error_set(err, "write version = 1", "bad version '%.64s'", value);
    return NULL;
}

static char *read_definition(enum setting_key key, char *name, char *value, struct error *err)
{
    if (!*name || strpbrk(name, "," BLANKS) || !*value) {
        error_set(err, "write metric NAME = FORMULA, or set NAME = METRIC,METRIC",
                  "a %s needs a one-word name and a value", setting_name(key));
        return NULL;
    }
    if (key == SETTING_SET) {
        char *members = tidy_list(unquote(value, "\"'"));
        lower_case(name);
        char *definition = xasprintf("%s=%s", name, members);
        free(members);
        return definition;
    }
    /* In a formula double quotes hold one name, so with blanks inside they can only wrap it. */
    value = unquote(value, strpbrk(value, BLANKS) ? "\"'" : "'");
    struct formula *formula = formula_parse(value, err);
    if (!formula)
        return NULL;
    formula_free(formula);
    return xasprintf("%s=%s", name, value);
}

static char *read_value(enum setting_key key, char *value, struct error *err)
{
    value = unquote(value, "\"'");
    if (key == SETTING_VERSION)
        return read_version(value, err);
    if (key == SETTING_HIDE_IDLE || key == SETTING_BY_PROCESS)
        return read_switch(value, err);
    return key == SETTING_EVENTS ? xstrdup(value) : tidy_list(value);
}

static bool check_unique(const struct settings *settings, const struct setting *added,
                         struct error *err)
{
    const bool named = added->key == SETTING_METRIC || added->key == SETTING_SET;
    vec_each (entry, &settings->entries)
        if (entry != added && entry->key == added->key &&
            (!named || settings_same_name(entry->value, added->value)))
            return error_set(err, "remove one of the two", "%s is set on line %u too",
                             named ? "this name" : setting_name(added->key), entry->line);
    return settings->entries.count <= SETTINGS_MAX_ENTRIES ||
           error_set(err, "remove some", "there are more than %d settings", SETTINGS_MAX_ENTRIES);
}

static void set_preference(struct ui_preferences *preferences, const struct setting *entry)
{
    if (entry->key == SETTING_THEME)
        preferences->theme = entry->value;
    else if (entry->key == SETTING_COLUMNS)
        preferences->columns = entry->value;
    else if (entry->key == SETTING_THREAD_SORT)
        preferences->thread_sort = entry->value;
    else if (entry->key == SETTING_SYMBOL_SORT)
        preferences->symbol_sort = entry->value;
    else if (entry->key == SETTING_HIDE_IDLE)
        preferences->hide_idle = strcmp(entry->value, "yes") == 0;
    else if (entry->key == SETTING_BY_PROCESS)
        preferences->by_process = strcmp(entry->value, "yes") == 0;
}

static bool parse_line(struct settings *settings, char *line, unsigned number, struct error *err)
{
    line[settings_comment_start(line)] = '\0';
    line = text_trim(line);
    if (!*line || strcasecmp(line, "[perftop]") == 0)
        return true;
    char *value = strpbrk(line, "=:");
    if (!value)
        return error_set(err, "write KEY = VALUE, or start a comment with #",
                         "'%.64s' is not a setting", line);
    *value = '\0';
    value = text_trim(value + 1);
    line = text_trim(line);

    struct setting entry = {.line = number};
    char *name = take_defined_name(line, &entry.key);
    if (name)
        entry.value = read_definition(entry.key, name, value, err);
    else if (find_key(line, &entry.key, err))
        entry.value = read_value(entry.key, value, err);
    if (!entry.value)
        return false;
    vec_push(&settings->entries, entry);
    struct ui_preferences preference = {0};
    set_preference(&preference, &entry);
    return check_unique(settings, &settings->entries.items[settings->entries.count - 1], err) &&
           ui_check_preferences(&preference, err);
}

/* Sets were read in lower case, but a metric of the user's keeps the spelling that defined it. */
static void respell_members(const struct settings *settings, char *set)
{
    for (char *member = strchr(set, '='); member; member = strchr(member, ',')) {
        member++;
        const size_t length = strcspn(member, ",");
        vec_each (entry, &settings->entries)
            if (entry->key == SETTING_METRIC && strcspn(entry->value, "=") == length &&
                strncasecmp(entry->value, member, length) == 0)
                memcpy(member, entry->value, length);
    }
}

static int compare_entries(const void *a, const void *b)
{
    const struct setting *first = a;
    const struct setting *second = b;
    return first->key != second->key ? COMPARE(first->key, second->key)
                                     : COMPARE(first->line, second->line);
}

bool settings_parse(struct settings *settings, const char *bytes, size_t size, struct error *err)
{
    struct buffer text = {0};
    bool good = settings_decode(&text, bytes, size) ||
                error_set(err, "save it as UTF-8", "%s is not a text file", settings->path);
    char *rest = text.bytes;
    for (unsigned number = 1; good && rest; number++)
        good = parse_line(settings, strsep(&rest, "\n"), number, err) ||
               settings_blame(settings, number, err);
    buffer_free(&text);
    vec_each (entry, &settings->entries)
        if (entry->key == SETTING_SET)
            respell_members(settings, entry->value);
    vec_sort(&settings->entries, compare_entries);
    return good;
}

static char *default_path(void)
{
    const char *base = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    if (base && base[0] == '/')
        return xasprintf("%s/perftop/settings", base);
    return home && *home ? xasprintf("%s/.config/perftop/settings", home) : NULL;
}

bool settings_load(struct settings *settings, const char *path, struct error *err)
{
    settings->path = path ? xstrdup(path) : default_path();
    if (!settings->path)
        return true;
    struct buffer bytes = {0};
    bool good = false;
    if (file_read(&bytes, SETTINGS_MAX_BYTES, "%s", settings->path))
        good = settings_parse(settings, bytes.bytes, bytes.size, err);
    else if (errno == EFBIG)
        error_set(err, "check that it is a settings file", "%s is larger than %d bytes",
                  settings->path, SETTINGS_MAX_BYTES);
    else /* After su or sudo, HOME can be another user's. */
        good = (!path && (errno == ENOENT || errno == ENOTDIR || errno == EACCES)) ||
               error_set(err, "check the path and its permissions", "cannot read %s: %s",
                         settings->path, strerror(errno));
    buffer_free(&bytes);
    return good;
}

void settings_free(struct settings *settings)
{
    vec_each (entry, &settings->entries)
        free(entry->value);
    vec_free(&settings->entries);
    free(settings->path);
    settings->path = NULL;
}

const char *settings_value(const struct settings *settings, enum setting_key key)
{
    vec_each (entry, &settings->entries)
        if (entry->key == key && *entry->value)
            return entry->value;
    return NULL;
}

struct ui_preferences settings_preferences(const struct settings *settings)
{
    struct ui_preferences preferences = {0};
    vec_each (entry, &settings->entries)
        set_preference(&preferences, entry);
    return preferences;
}

struct plan_request settings_definitions(const struct settings *settings,
                                         const char *texts[SETTINGS_MAX_ENTRIES])
{
    struct plan_request request = {.own_metrics = texts};
    vec_each (entry, &settings->entries) {
        if (entry->key == SETTING_METRIC) /* they are sorted before the sets */
            texts[request.own_metric_count++] = entry->value;
        else if (entry->key == SETTING_SET)
            texts[request.own_metric_count + request.user_set_count++] = entry->value;
    }
    request.user_sets = texts + request.own_metric_count;
    return request;
}
