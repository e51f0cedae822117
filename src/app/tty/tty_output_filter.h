/* Plays a program's saved output to the real terminal, and then gives the shell that terminal back.
 * Queries to the terminal are left out, since the shell would get the answers as typed text. A
 * signal handler may call these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    TTY_FILTER_MAX_QUERY = 256
};

/* A zeroed one has played nothing. */
struct tty_filter {
    bool touched;   /* by any escape sequence, or a shift of the character set */
    bool alternate; /* the alternate screen is on */
    size_t held;    /* of the escape sequence under way */
    char sequence[TTY_FILTER_MAX_QUERY + 1];
};

/* Takes the next bytes of the output, cut anywhere. False if the terminal takes no more. */
bool tty_filter_write(struct tty_filter *filter, int terminal, const char *bytes, size_t size);
/* Undoes the modes that the output left on; after plain text, it writes nothing. */
void tty_filter_finish(const struct tty_filter *filter, int terminal);
