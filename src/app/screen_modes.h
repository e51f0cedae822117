/* What a program's output has done to a terminal's modes, so that it can be undone. A signal
 * handler may call these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A zeroed one has seen nothing. */
struct screen_modes {
    bool touched;   /* by any escape sequence, or a shift of the character set */
    bool alternate; /* the alternate screen is on */
    /* The sequence under way. */
    unsigned matched; /* bytes of ESC [ ? */
    unsigned number;
    bool names_alternate;
};

/* Takes the next bytes of the output, cut anywhere. */
void screen_modes_follow(struct screen_modes *modes, const char *bytes, size_t size);
/* Writes what gives a shell its terminal back; after plain text, nothing. */
void screen_modes_reset(const struct screen_modes *modes, int terminal);
