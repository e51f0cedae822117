#include "events/names/syntax.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "base/os/cpuset.h"
#include "base/text/text.h"

#define SPACES " \t\r\n"
#define MODIFIER_LETTERS "ukhpPDGH"

static bool is_space(char character)
{
    return character && strchr(SPACES, character);
}

/* A name ends at a comma, a brace, or the spaces between two words; but not among a PMU's terms. */
static size_t name_length(const char *text)
{
    const bool has_terms = strncasecmp(text, "mem:", 4) != 0; /* mem:ADDR/LEN has one slash */
    bool in_terms = false;
    size_t length = 0;
    for (; text[length]; length++) {
        const char *at = text + length;
        in_terms ^= has_terms && *at == '/';
        if (in_terms)
            continue;
        if (strchr(",{}", *at))
            break;
        if (length && is_space(*at) && (isalnum((unsigned char)at[-1]) || at[-1] == '/') &&
            isalpha((unsigned char)at[strspn(at, SPACES)]))
            break;
    }
    return length;
}

/* Gives the modifiers after a '}' to each member, and returns their length. */
static size_t close_brace(struct event_list *list, unsigned brace, const char *after)
{
    const size_t gap = strspn(after, SPACES);
    if (after[gap] != ':' && after[gap] != '@')
        return 0;
    const size_t length = name_length(after + gap);
    char *modifiers = xstrndup(after + gap, length < EVENT_NAME_SIZE ? length : EVENT_NAME_SIZE);
    vec_each (item, &list->items) {
        if (item->brace != brace)
            continue;
        char *name = xasprintf("%s%s", item->name, text_trim(modifiers));
        free(item->name);
        item->name = name;
    }
    free(modifiers);
    return gap + length;
}

bool syntax_split_list(const char *text, struct event_list *out, struct error *err)
{
    static const char brace_remedy[] = "write a group as {cycles,instructions}";
    *out = (struct event_list){0};
    if (strnlen(text, EVENT_LIST_MAX_LENGTH + 1) > EVENT_LIST_MAX_LENGTH)
        return error_set(err, "name fewer events", "an event list may be at most %d bytes long",
                         EVENT_LIST_MAX_LENGTH);
    const char *at = text + strspn(text, SPACES);
    at += *at == '+';
    unsigned braces = 0;
    unsigned open = 0;
    while (*(at += strspn(at, SPACES ","))) {
        if (*at == '{' && open)
            return error_set(err, brace_remedy, "groups cannot nest in '%.120s'", text);
        if (*at == '}' && !open)
            return error_set(err, brace_remedy, "a '}' closes nothing in '%.120s'", text);
        if (*at == '{') {
            open = ++braces;
            at++;
        } else if (*at == '}') {
            at += 1 + close_brace(out, open, at + 1);
            open = 0;
        } else {
            const size_t length = name_length(at);
            char *name = xstrndup(at, length);
            vec_push(&out->items, (struct list_item){xstrdup(text_trim(name)), open});
            free(name);
            at += length;
        }
    }
    if (open)
        return error_set(err, brace_remedy, "a '}' is missing in '%.120s'", text);
    return out->items.count ||
           error_set(err, "name an event; perftop --list shows them", "the event list is empty");
}

void event_list_free(struct event_list *list)
{
    vec_each (item, &list->items)
        free(item->name);
    vec_free(&list->items);
}

bool syntax_number(const char *text, uint64_t *out)
{
    char *end = NULL;
    errno = 0;
    *out = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

bool syntax_rate(const char *text, bool is_frequency, struct sample_rate *out, struct error *err)
{
    out->is_frequency = is_frequency;
    if (syntax_number(text, &out->value) && out->value && out->value <= INT64_MAX)
        return true;
    return error_set(err, "write a period as EVENT@100000, or a frequency as EVENT@f300",
                     "'%.40s' is not a sampling rate", text);
}

static bool take_letters(const char *letters, struct modifiers *out)
{
    if (!*letters || letters[strspn(letters, MODIFIER_LETTERS)])
        return false;
    for (; *letters; letters++) {
        out->modes |= (*letters == 'u' ? MODE_USER : 0U) | (*letters == 'k' ? MODE_KERNEL : 0U) |
                      (*letters == 'h' ? MODE_HYPERVISOR : 0U);
        out->precise = *letters == 'P' ? MOST_PRECISE : out->precise + (*letters == 'p');
        out->pinned |= *letters == 'D';
        out->guest |= *letters == 'G';
        out->host |= *letters == 'H';
    }
    return true;
}

/* libpfm4 spells the same modifiers as NAME or NAME=0|1. */
static const struct {
    const char *name;
    const char *letter;
} switches[] = {
    {"u", "u"}, {"k", "k"}, {"h", "h"}, {"pinned", "D"}, {"mg", "G"}, {"mh", "H"},
};

static bool take_switch(const char *segment, struct modifiers *out, struct modifiers *off)
{
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        if (!text_starts_with(segment, switches[i].name))
            continue;
        const char *value = segment + strlen(switches[i].name);
        if (!*value || strcmp(value, "=1") == 0)
            return take_letters(switches[i].letter, out);
        if (strcmp(value, "=0") == 0)
            return take_letters(switches[i].letter, off);
    }
    return false;
}

struct name_parser {
    struct modifiers *modifiers;
    struct modifiers off; /* those given as NAME=0 */
    struct buffer base;
    struct error *err;
};

static bool take_segment(struct name_parser *parser, const char *segment)
{
    struct modifiers *out = parser->modifiers;
    const char *equals = strchr(segment, '=');
    uint64_t number = 0;
    if (text_starts_with(segment, "period=") || text_starts_with(segment, "freq="))
        return syntax_rate(equals + 1, *segment == 'f', &out->rate, parser->err);
    if (text_starts_with(segment, "cpu=")) {
        if (!syntax_number(equals + 1, &number) || number >= CPUSET_LIMIT)
            return error_set(parser->err, "write cpu=3", "'%.40s' names no CPU", segment);
        out->cpu = (int)number;
    } else if (text_starts_with(segment, "precise=") && syntax_number(equals + 1, &number)) {
        out->precise = number > MOST_PRECISE ? MOST_PRECISE + 1 : (unsigned)number;
    } else if (!take_letters(segment, out) && !take_switch(segment, out, &parser->off)) {
        buffer_printf(&parser->base, ":%s", segment);
    }
    return true;
}

/* Removes "@RATE", wherever among the modifiers it stands. */
static bool take_rate(char *text, struct modifiers *out, struct error *err)
{
    char *at = strchr(text, '@');
    if (!at)
        return true;
    const size_t length = strcspn(at, ":");
    const bool is_frequency = at[1] == 'f';
    char *number = xstrndup(at + 1 + is_frequency, length - 1 - is_frequency);
    const bool good = syntax_rate(number, is_frequency, &out->rate, err);
    free(number);
    memmove(at, at + length, strlen(at + length) + 1);
    return good;
}

static bool take_all(struct name_parser *parser, char *text)
{
    const char *first_slash = strncasecmp(text, "mem:", 4) == 0 ? NULL : strchr(text, '/');
    const char *last_slash = first_slash ? strchr(first_slash + 1, '/') : NULL;
    if (first_slash && !last_slash)
        return error_set(parser->err, "write it as PMU/EVENT/, as in msr/tsc/",
                         "a '/' is missing at the end of '%s'", text);
    const size_t length = last_slash ? (size_t)(last_slash + 1 - text) : strcspn(text, ":@");
    buffer_add(&parser->base, text, length);
    char *rest = text + length;
    if (!take_rate(rest, parser->modifiers, parser->err))
        return false;
    if (!*rest)
        return true;
    rest += *rest == ':';
    for (char *segment = strsep(&rest, ":"); segment; segment = strsep(&rest, ":"))
        if (!take_segment(parser, segment))
            return false;
    return true;
}

static bool settle(struct modifiers *modifiers, unsigned modes_off, const char *name,
                   struct error *err)
{
    if (modifiers->precise > MOST_PRECISE)
        return error_set(err, "use :p, :pp or :ppp", "'%s' asks for too much precision", name);
    if (modes_off) {
        modifiers->modes =
            (modifiers->modes ? modifiers->modes : MODE_USER | MODE_KERNEL) & ~modes_off;
        if (!modifiers->modes)
            return error_set(err, "use :u or :k", "'%s' counts in no mode at all", name);
    }
    if (modifiers->modes == MODE_ALL)
        modifiers->modes = 0;
    if (modifiers->guest && modifiers->host)
        modifiers->guest = modifiers->host = false;
    return true;
}

bool syntax_take_modifiers(const char *name, char base[EVENT_NAME_SIZE], struct modifiers *out,
                           struct error *err)
{
    *out = (struct modifiers){.cpu = -1};
    if (strnlen(name, EVENT_NAME_SIZE) == EVENT_NAME_SIZE)
        return error_set(err, "separate events with commas",
                         "an event's name may be at most %d bytes long", EVENT_NAME_SIZE - 1);
    char text[EVENT_NAME_SIZE] = {0};
    size_t length = 0;
    for (const char *at = name; *at; at++)
        if (!is_space(*at))
            text[length++] = *at;
    struct name_parser parser = {.modifiers = out, .err = err};
    const bool good = take_all(&parser, text) && settle(out, parser.off.modes, name, err);
    text_copy(base, EVENT_NAME_SIZE, buffer_text(&parser.base));
    buffer_free(&parser.base);
    return good;
}
