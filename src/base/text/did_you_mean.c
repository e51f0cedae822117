#include "base/text/did_you_mean.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text/text.h"

enum {
    SHORTEST_FRAGMENT = 3,
    FRAGMENT_DISTANCE = 3, /* a name that holds what was typed ranks after a slip of two keys */
};

static bool alike(char a, char b)
{
    return tolower((unsigned char)(a == '_' ? '-' : a)) ==
           tolower((unsigned char)(b == '_' ? '-' : b));
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours each cost one. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][DID_YOU_MEAN_NAME_SIZE] = {0};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] =
                least(least(above[j], row[j - 1]) + 1, above[j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                row[j] = least(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void did_you_mean_offer(struct did_you_mean *nearest, const char *name)
{
    const size_t typed_length = strnlen(nearest->typed, DID_YOU_MEAN_NAME_SIZE);
    const size_t length = strlen(name);
    if (typed_length >= DID_YOU_MEAN_NAME_SIZE || length >= DID_YOU_MEAN_NAME_SIZE)
        return;
    size_t distance = edit_distance(nearest->typed, typed_length, name, length);
    if (typed_length >= SHORTEST_FRAGMENT && strcasestr(name, nearest->typed))
        distance = least(distance, FRAGMENT_DISTANCE);
    else if (distance > (typed_length + 2) / 3)
        return;

    size_t place = 0;
    for (; place < nearest->count && nearest->best[place].distance <= distance; place++)
        if (strcasecmp(nearest->best[place].name, name) == 0)
            return;
    if (place == DID_YOU_MEAN_COUNT)
        return;
    nearest->count = least(nearest->count + 1, DID_YOU_MEAN_COUNT);
    for (size_t i = nearest->count - 1; i > place; i--)
        nearest->best[i] = nearest->best[i - 1];
    text_copy(nearest->best[place].name, DID_YOU_MEAN_NAME_SIZE, name);
    nearest->best[place].distance = distance;
}

char *did_you_mean_text(const struct did_you_mean *nearest)
{
    struct buffer text = {0};
    for (size_t i = 0; i < nearest->count; i++) {
        const char *before = i + 1 == nearest->count ? " or " : ", ";
        buffer_printf(&text, "%s%s", i ? before : "", nearest->best[i].name);
    }
    return nearest->count ? buffer_take(&text) : NULL;
}
