#include "import/file/time_order.h"

#include <stdbool.h>

static bool precedes(const struct timed_record *a, const struct timed_record *b)
{
    return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

void time_order_add(struct time_order *order, struct held_record held, uint64_t time, size_t event)
{
    const struct timed_record added = {time, order->serial++, held, event};
    vec_push(&order->heap, added);
    struct timed_record *heap = order->heap.items;
    size_t at = order->heap.count - 1;
    for (; at && precedes(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
}

struct timed_record time_order_take(struct time_order *order, uint64_t due)
{
    struct timed_record *heap = order->heap.items;
    if (!order->heap.count || heap->time > due)
        return (struct timed_record){0};
    const struct timed_record oldest = heap[0];
    const size_t count = --order->heap.count;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return oldest;
}
