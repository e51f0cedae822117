#include "model/query/data.h"

#include "model/storage/sample_scan.h"

/* What one function, or one source of loads, adds to a row. */
struct data_part {
    uint32_t row;
    uint32_t id;
    double weight;
};

struct data_parts {
    VEC(struct data_part) all;
    struct map index;
};

struct data_builder {
    VEC(struct data_row) rows;
    VEC(double) timed; /* for each row, the accesses behind its latency */
    struct map index;
    struct data_parts users;
    struct data_parts sources;
};

static void add_part(struct data_parts *parts, uint32_t row, uint32_t id, double weight)
{
    const struct data_part empty = {.row = row, .id = id};
    vec_find_or_add(&parts->all, &parts->index, map_pair(row, id), empty)->weight += weight;
}

static int compare_parts(const void *left, const void *right)
{
    const struct data_part *a = left;
    const struct data_part *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->id, b->id);
}

static void add_access(struct data_builder *builder, const struct sample_scan *scan,
                       uint64_t address)
{
    const struct bucket_key *access = &scan->bucket->key;
    const uint64_t key = hash_number(address) ^ access->subject;
    const uint32_t at = (uint32_t)index_of_key(&builder->index, key, builder->rows.count);
    if (at >= builder->rows.count) {
        const struct accessed_object *object = dictionary_object(scan->dictionary, access->subject);
        vec_push(&builder->rows, (struct data_row){.key = key,
                                                   .object = access->subject,
                                                   .name = object->name,
                                                   .module = object->module,
                                                   .kind = object->kind,
                                                   .address = address,
                                                   .source = ""});
        vec_push(&builder->timed, 0);
    }
    const double recency = scan->bucket->count > 0 ? scan->count / scan->bucket->count : 0;
    builder->rows.items[at].weight += scan->weight;
    builder->rows.items[at].samples += scan->count;
    builder->rows.items[at].latency += scan->bucket->latency * recency;
    builder->timed.items[at] += scan->bucket->timed * recency;
    add_part(&builder->users, at, dictionary_frame(scan->dictionary, access->stack)->owner,
             scan->weight);
    if (access->source)
        add_part(&builder->sources, at, access->source, scan->weight);
}

static void attach_parts(struct data_builder *builder, const struct dictionary *dictionary)
{
    vec_sort(&builder->users.all, compare_parts);
    vec_each (part, &builder->users.all) {
        struct data_row *row = &builder->rows.items[part->row];
        if (row->user_count < DATA_MAX_USERS)
            row->users[row->user_count++] = (struct data_user){
                dictionary_function(dictionary, part->id), percent_of(part->weight, row->weight)};
    }
    vec_sort(&builder->sources.all, compare_parts);
    vec_each (part, &builder->sources.all)
        if (!*builder->rows.items[part->row].source)
            builder->rows.items[part->row].source = dictionary_label(dictionary, part->id);
}

static int compare_rows(const void *left, const void *right)
{
    const struct data_row *a = left;
    const struct data_row *b = right;
    if (a->weight != b->weight)
        return COMPARE(b->weight, a->weight);
    return a->object != b->object ? COMPARE(a->object, b->object) : COMPARE(a->address, b->address);
}

struct data_table data_of(const struct snapshot *snapshot, const struct query *query,
                          enum data_grouping grouping, uint32_t object)
{
    const uint64_t mask = grouping == DATA_BY_OBJECT ? 0
                          : grouping == DATA_BY_PAGE ? -(uint64_t)DATA_PAGE_BYTES
                                                     : -(uint64_t)DATA_LINE_BYTES;
    struct data_builder builder = {0};
    struct sample_scan scan = scan_kind(snapshot, query, BUCKET_ACCESS);
    while (scan_next(&scan))
        if (!object || scan.bucket->key.subject == object)
            add_access(&builder, &scan, scan.bucket->key.address & mask);
    if (builder.rows.count)
        attach_parts(&builder, scan.dictionary);

    struct data_table table = {.rows = builder.rows.items, .totals = scan.totals};
    for (size_t i = 0; i < builder.rows.count; i++) {
        struct data_row *row = &builder.rows.items[i];
        row->percent = percent_of(row->weight, scan.totals.weight);
        row->latency = builder.timed.items[i] > 0 ? row->latency / builder.timed.items[i] : NAN;
        if (query_matches(query, row->name) || query_matches(query, data_kind_name(row->kind)))
            table.rows[table.count++] = *row;
    }
    builder.rows.count = table.count;
    vec_sort(&builder.rows, compare_rows);
    vec_free(&builder.timed);
    vec_free(&builder.users.all);
    vec_free(&builder.sources.all);
    map_free(&builder.users.index);
    map_free(&builder.sources.index);
    map_free(&builder.index);
    return table;
}

void data_table_free(struct data_table *table)
{
    free(table->rows);
    *table = (struct data_table){0};
}

const char *data_kind_name(enum data_kind kind)
{
    static const char *const names[] = {
        [DATA_UNKNOWN] = "unknown", [DATA_GLOBAL] = "global", [DATA_HEAP] = "heap",
        [DATA_STACK] = "stack",     [DATA_FILE] = "file",     [DATA_ANONYMOUS] = "anonymous",
        [DATA_KERNEL] = "kernel",
    };
    return names[kind < COUNT_OF(names) ? kind : DATA_UNKNOWN];
}
