#include "collect/memory/size_trend.h"

#include <math.h>
#include <string.h>

enum {
    PARTS = 3,
    LEAST_PART_POINTS = 3,
    LEAST_GROWTH = 512 << 10,
    LEAST_BYTES_PER_S = 32 << 10,
    LEAST_RISE = 64 << 10,
    LEAST_HEIGHTS = 3, /* two are one step, such as the end of loading */
};

#define LEAST_STEADY_S 1.4
#define LEAST_SHARE_OF_SIZE 0.005
#define LEAST_STEP 0.25 /* of the mean step from one third to the next */
#define MOST_ABOVE 0.25 /* of the first third's sizes may lie above the last third's lowest */
#define RISING_S 3.0
#define LEAST_RISING_S 0.3   /* from the second height on, since the first may be an old plateau */
#define LEAST_LATE_SHARE 0.2 /* of a rise must come in its second half */

void size_history_add(struct size_history *history, double seconds, double bytes)
{
    if (history->count == SIZE_POINTS)
        memmove(history->points, history->points + 1, --history->count * sizeof(*history->points));
    history->points[history->count++] = (struct size_point){seconds, bytes};
}

/* Of equal sizes it takes the last, which gives growth in steps its true slope. */
static struct size_point lowest(const struct size_point *points, size_t count)
{
    struct size_point low = points[0];
    for (size_t i = 1; i < count; i++)
        low = points[i].bytes <= low.bytes ? points[i] : low;
    return low;
}

static size_t count_above(const struct size_point *points, size_t count, double bytes)
{
    size_t above = 0;
    for (size_t i = 0; i < count; i++)
        above += points[i].bytes >= bytes;
    return above;
}

/* Bytes a second, or 0 unless the growth is steady. `peak` is the greatest earlier size: to climb
 * back to it is only the next tooth of a sawtooth. */
static double steady_rate(const struct size_point *points, size_t count, double peak)
{
    const size_t part = count / PARTS;
    const struct size_point marks[PARTS + 1] = {lowest(points, part), lowest(points + part, part),
                                                lowest(points + 2 * part, count - 2 * part),
                                                points[count - 1]};
    const double floor_rise = marks[2].bytes - marks[0].bytes;
    if (floor_rise * PARTS / 2 < fmax(LEAST_GROWTH, LEAST_SHARE_OF_SIZE * marks[2].bytes) ||
        marks[2].bytes - peak < floor_rise / 2 ||
        (double)count_above(points, part, marks[2].bytes) > MOST_ABOVE * (double)part)
        return 0;
    double rates[PARTS];
    for (size_t i = 0; i < PARTS; i++) {
        const double step = marks[i + 1].bytes - marks[i].bytes;
        if (step < LEAST_STEP * floor_rise / 2)
            return 0;
        rates[i] = step / (marks[i + 1].seconds - marks[i].seconds);
    }
    const double median = fmax(fmin(rates[0], rates[1]), fmin(fmax(rates[0], rates[1]), rates[2]));
    return median >= LEAST_BYTES_PER_S ? median : 0;
}

struct size_trend size_trend_of(const struct size_history *history)
{
    const struct size_point *points = history->points;
    if (history->count < 2)
        return (struct size_trend){.bytes_per_s = NAN};
    const struct size_point last = points[history->count - 1];
    double peak = 0;
    for (size_t first = 0; first + (size_t)PARTS * LEAST_PART_POINTS <= history->count; first++) {
        const double seconds = last.seconds - points[first].seconds;
        const double rate = seconds < LEAST_STEADY_S
                                ? 0
                                : steady_rate(points + first, history->count - first, peak);
        if (rate > 0)
            return (struct size_trend){rate, seconds, true};
        peak = fmax(peak, points[first].bytes);
    }
    const double seconds = last.seconds - points[0].seconds;
    return (struct size_trend){(last.bytes - points[0].bytes) / seconds, seconds, false};
}

/* A runtime that warms up takes large steps and then ever smaller ones. */
static bool levels_off(const struct size_history *history, struct size_point first,
                       struct size_point second, struct size_point peak)
{
    double halfway = second.bytes;
    for (size_t i = 0; i < history->count; i++)
        if (history->points[i].seconds <= (second.seconds + peak.seconds) / 2)
            halfway = history->points[i].bytes;
    const double late_rise = peak.bytes - halfway;
    return late_rise < fmin(LEAST_GROWTH, LEAST_LATE_SHARE * (peak.bytes - first.bytes));
}

/* A size counts once it has lasted for two looks. */
bool size_is_rising(const struct size_history *history)
{
    const struct size_point *points = history->points;
    struct size_point first = {NAN, NAN};
    struct size_point second = {NAN, NAN};
    struct size_point peak = {0};
    int heights = 0;
    for (size_t i = 1; i < history->count; i++) {
        const double bytes = fmin(points[i - 1].bytes, points[i].bytes);
        if (bytes <= peak.bytes)
            continue;
        peak = (struct size_point){points[i].seconds, bytes};
        if (isnan(first.seconds) && points[history->count - 1].seconds - peak.seconds <= RISING_S)
            first = peak;
        heights += !isnan(first.seconds);
        second = heights == 2 ? peak : second;
    }
    return heights >= LEAST_HEIGHTS && peak.seconds - second.seconds >= LEAST_RISING_S &&
           peak.bytes - first.bytes >= LEAST_RISE && !levels_off(history, first, second, peak);
}
