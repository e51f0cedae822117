#include "base/measure/listing.h"

void listing_free(struct listing *listing)
{
    if (!listing)
        return;
    vec_each (line, &listing->lines)
        free(line->text);
    vec_each (file, &listing->files)
        free(*file);
    vec_free(&listing->lines);
    vec_free(&listing->files);
    free(listing->note);
    free(listing);
}
