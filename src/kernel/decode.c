#include "kernel/decode.h"

#include <string.h>
#include <time.h>

#include "base/alloc.h"

enum {
    WORD = sizeof(uint64_t),
    TRAILER = 4 * WORD, /* pid and tid, time, CPU, id */
    SAMPLE_TIME_OFFSET = 4 * WORD,
    BUILD_ID_LIMIT = 20,
    BRANCH_WORDS = 3,
    /* These two are newer than some supported kernel headers. */
    FORMAT_LOST = 1 << 4,
    BRANCH_COUNTERS = 1 << 19,
    PREPARED_TRAILER =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
    ANY_TRAILER = PREPARED_TRAILER | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID,
};

struct record_cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

void decode_prepare(struct perf_event_attr *attr)
{
    attr->sample_type |= PREPARED_TRAILER | PERF_SAMPLE_IP;
    /* With a fixed period, asking for it makes a software event sample every occurrence. */
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    else
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    attr->sample_id_all = 1;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

size_t decode_time_offset(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE ? SAMPLE_TIME_OFFSET
                                              : (size_t)header->size - TRAILER + WORD;
}

uint64_t decode_source(const struct perf_event_header *header)
{
    const uint64_t *words = (const uint64_t *)header;
    return words[header->type == PERF_RECORD_SAMPLE ? 1 : header->size / WORD - 1];
}

static const void *take(struct record_cursor *cursor, uint64_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > cursor->left) {
        *cursor = (struct record_cursor){.at = cursor->at, .overrun = true};
        return NULL;
    }
    const void *start = cursor->at;
    cursor->at += bytes;
    cursor->left -= bytes;
    return start;
}

static uint64_t take_64(struct record_cursor *cursor)
{
    const uint64_t *word = take(cursor, 1, sizeof(*word));
    return word ? *word : 0;
}

static uint32_t take_32(struct record_cursor *cursor)
{
    const uint32_t *word = take(cursor, 1, sizeof(*word));
    return word ? *word : 0;
}

static const char *take_text(struct record_cursor *cursor)
{
    cursor->overrun |= !memchr(cursor->at, 0, cursor->left);
    return (const char *)cursor->at;
}

static void take_task(struct record_cursor *cursor, struct kernel_record *out)
{
    out->pid = (pid_t)take_32(cursor);
    out->tid = (pid_t)take_32(cursor);
}

static int take_cpu(struct record_cursor *cursor)
{
    const uint32_t cpu = take_32(cursor);
    take_32(cursor);
    return (int)cpu;
}

static void take_user_state(struct record_cursor *cursor, const struct perf_event_attr *attr,
                            struct kernel_sample *sample)
{
    const uint64_t abi = attr->sample_type & PERF_SAMPLE_REGS_USER ? take_64(cursor) : 0;
    if (abi) {
        sample->abi_32 = abi == PERF_SAMPLE_REGS_ABI_32;
        sample->register_mask = attr->sample_regs_user;
        sample->registers =
            take(cursor, (uint64_t)__builtin_popcountll(attr->sample_regs_user), WORD);
    }
    const uint64_t reserved = attr->sample_type & PERF_SAMPLE_STACK_USER ? take_64(cursor) : 0;
    if (reserved) {
        cursor->overrun |= reserved % WORD != 0;
        sample->stack = take(cursor, reserved / WORD, WORD);
        const uint64_t copied = take_64(cursor);
        sample->stack_size = copied < reserved ? copied : reserved;
    }
}

static size_t words_of(uint64_t fields)
{
    return (size_t)__builtin_popcountll(fields);
}

static void take_counts(struct record_cursor *cursor, uint64_t format, struct kernel_counts *out)
{
    const size_t times =
        words_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    const bool group = format & PERF_FORMAT_GROUP;
    const uint64_t count = group ? take_64(cursor) : 1;
    take(cursor, group ? times : 0, WORD);
    out->id_at = 1 + (group ? 0 : times);
    out->stride = out->id_at + words_of(format & (PERF_FORMAT_ID | FORMAT_LOST));
    out->words = take(cursor, count, out->stride * WORD);
    out->count = format & PERF_FORMAT_ID ? (size_t)count : 0;
}

static void skip_branches(struct record_cursor *cursor, uint64_t kinds)
{
    const uint64_t count = take_64(cursor);
    take(cursor, words_of(kinds & PERF_SAMPLE_BRANCH_HW_INDEX), WORD);
    take(cursor, count, (BRANCH_WORDS + words_of(kinds & BRANCH_COUNTERS)) * WORD);
}

/* The fields that samples and other records have in the same order. */
static void take_origin(struct record_cursor *cursor, uint64_t fields, struct kernel_record *out)
{
    if (fields & PERF_SAMPLE_TID)
        take_task(cursor, out);
    if (fields & PERF_SAMPLE_TIME)
        out->time = take_64(cursor);
    if (fields & PERF_SAMPLE_ADDR)
        out->sample.address = take_64(cursor);
    take(cursor, words_of(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)), WORD);
    if (fields & PERF_SAMPLE_CPU)
        out->cpu = take_cpu(cursor);
}

static void take_sample(struct record_cursor *cursor, const struct perf_event_attr *attr,
                        uint64_t fields, struct kernel_record *out)
{
    struct kernel_sample *sample = &out->sample;
    take(cursor, words_of(fields & PERF_SAMPLE_IDENTIFIER), WORD);
    if (fields & PERF_SAMPLE_IP)
        sample->ip = take_64(cursor);
    take_origin(cursor, fields, out);
    sample->period = fields & PERF_SAMPLE_PERIOD ? take_64(cursor) : attr->sample_period;
    if (fields & PERF_SAMPLE_READ)
        take_counts(cursor, attr->read_format, &sample->counts);
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_length = take_64(cursor);
        sample->chain = take(cursor, sample->chain_length, WORD);
    }
    if (fields & PERF_SAMPLE_RAW) {
        sample->raw_size = take_32(cursor);
        /* The kernel pads the data, so that what follows is aligned. */
        const bool aligned = (sample->raw_size + sizeof(uint32_t)) % WORD == 0;
        sample->raw = take(cursor, aligned ? sample->raw_size : SIZE_MAX, 1);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(cursor, attr->branch_sample_type);
    take_user_state(cursor, attr, sample);
    if (fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
        sample->latency = (uint32_t)take_64(cursor);
    if (fields & PERF_SAMPLE_DATA_SRC)
        sample->data_source = take_64(cursor);
    take(cursor, words_of(fields & PERF_SAMPLE_TRANSACTION), WORD);
    if (fields & PERF_SAMPLE_REGS_INTR && take_64(cursor))
        take(cursor, words_of(attr->sample_regs_intr), WORD);
    take(cursor, words_of(fields & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP)), WORD);
    if (fields & PERF_SAMPLE_DATA_PAGE_SIZE)
        sample->page_size = take_64(cursor);
}

static bool is_guest(unsigned misc)
{
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

static void take_file_identity(struct record_cursor *cursor, unsigned misc,
                               struct kernel_mmap *mmap)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const uint8_t *size = take(cursor, sizeof(uint32_t), 1);
        mmap->build_id = take(cursor, BUILD_ID_LIMIT, 1);
        mmap->build_id_size = size && *size <= BUILD_ID_LIMIT ? *size : 0;
    } else {
        mmap->device_major = take_32(cursor);
        mmap->device_minor = take_32(cursor);
        mmap->inode = take_64(cursor);
        mmap->inode_generation = take_64(cursor);
    }
    take_64(cursor);
}

static void take_mmap(struct record_cursor *cursor, const struct perf_event_header *header,
                      struct kernel_record *out)
{
    struct kernel_mmap *mmap = &out->mmap;
    const bool kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    mmap->space = kernel ? MMAP_KERNEL : is_guest(header->misc) ? MMAP_GUEST : MMAP_USER;
    take_task(cursor, out);
    mmap->start = take_64(cursor);
    mmap->size = take_64(cursor);
    mmap->offset = take_64(cursor);
    if (header->type == PERF_RECORD_MMAP2)
        take_file_identity(cursor, header->misc, mmap);
    mmap->executable = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
    mmap->path = take_text(cursor);
}

/* False if the function is being removed. */
static bool take_kernel_function(struct record_cursor *cursor, struct kernel_mmap *mmap)
{
    mmap->space = MMAP_KERNEL_FUNCTION;
    mmap->start = take_64(cursor);
    mmap->size = take_32(cursor);
    const uint16_t *kind_and_flags = take(cursor, 2, sizeof(uint16_t));
    mmap->executable = true;
    mmap->path = take_text(cursor);
    return kind_and_flags && !(kind_and_flags[1] & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

static enum kernel_record_type take_side_band(struct record_cursor *cursor,
                                              const struct perf_event_header *header,
                                              struct kernel_record *out)
{
    switch (header->type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        out->pid = (pid_t)take_32(cursor);
        out->parent.pid = (pid_t)take_32(cursor);
        out->tid = (pid_t)take_32(cursor);
        out->parent.tid = (pid_t)take_32(cursor);
        return header->type == PERF_RECORD_FORK ? KERNEL_FORK : KERNEL_EXIT;
    case PERF_RECORD_COMM:
        take_task(cursor, out);
        out->comm.name = take_text(cursor);
        out->comm.exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
        return KERNEL_COMM;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mmap(cursor, header, out);
        return KERNEL_MMAP;
    case PERF_RECORD_KSYMBOL:
        return take_kernel_function(cursor, &out->mmap) ? KERNEL_MMAP : KERNEL_OTHER;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        out->context_switch.out = header->misc & PERF_RECORD_MISC_SWITCH_OUT;
        out->context_switch.preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        return KERNEL_SWITCH;
    case PERF_RECORD_LOST:
        take_64(cursor);
        out->lost = take_64(cursor);
        return KERNEL_LOST;
    case PERF_RECORD_LOST_SAMPLES:
        out->lost = take_64(cursor);
        return KERNEL_LOST;
    case PERF_RECORD_THROTTLE:
        return KERNEL_THROTTLE;
    default:
        return KERNEL_OTHER;
    }
}

static bool decode_fields(const struct perf_event_header *header,
                          const struct perf_event_attr *attr, uint64_t fields,
                          struct kernel_record *out)
{
    memset(out, 0, sizeof(*out));
    out->pid = out->tid = out->cpu = -1;
    if (header->size < sizeof(*header) || header->size % WORD)
        return false;
    struct record_cursor body = {.at = (const uint8_t *)(header + 1),
                                 .left = header->size - sizeof(*header)};
    if (header->type == PERF_RECORD_SAMPLE) {
        if (!attr)
            return false;
        const unsigned mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
        out->type = KERNEL_SAMPLE;
        out->sample.in_guest = is_guest(header->misc);
        out->sample.in_kernel = mode != PERF_RECORD_MISC_USER && !out->sample.in_guest;
        take_sample(&body, attr, fields, out);
        return !body.overrun;
    }
    const size_t trailer_size = words_of(fields & ANY_TRAILER) * WORD;
    if (body.left < trailer_size)
        return false;
    body.left -= trailer_size;
    struct record_cursor trailer = {.at = body.at + body.left, .left = trailer_size};
    take_origin(&trailer, fields & ANY_TRAILER, out);
    out->type = take_side_band(&body, header, out);
    return !body.overrun;
}

bool decode_record(const struct perf_event_header *header, const struct perf_event_attr *attr,
                   struct kernel_record *out)
{
    const uint64_t asked = attr && header->type == PERF_RECORD_SAMPLE ? attr->sample_type : 0;
    return decode_fields(header, attr, asked | PREPARED_TRAILER | PERF_SAMPLE_IP, out);
}

bool decode_any_record(const struct perf_event_header *header, const struct perf_event_attr *attr,
                       struct kernel_record *out)
{
    const bool has_fields = header->type == PERF_RECORD_SAMPLE || attr->sample_id_all;
    return decode_fields(header, attr, has_fields ? attr->sample_type : 0, out);
}

uint64_t decode_any_source(const struct perf_event_header *header,
                           const struct perf_event_attr *attr)
{
    const uint64_t fields = attr->sample_type;
    const bool sample = header->type == PERF_RECORD_SAMPLE;
    const uint64_t between =
        sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
               : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    const size_t distance = 1 + (fields & PERF_SAMPLE_IDENTIFIER ? 0 : words_of(fields & between));
    const size_t words = header->size / WORD;
    if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || distance >= words ||
        (!sample && !attr->sample_id_all))
        return 0;
    return ((const uint64_t *)header)[sample ? distance : words - distance];
}

const char *decode_data_source(uint64_t data_source)
{
    static const struct {
        unsigned level;
        unsigned number;
        const char *name;
    } sources[] = {
        {PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1, "L1"},
        {PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB, "fill buffer"},
        {PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2, "L2"},
        {PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3, "L3"},
        {PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM, "RAM"},
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, PERF_MEM_LVLNUM_RAM, "remote RAM"},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, PERF_MEM_LVLNUM_ANY_CACHE, "other cache"},
    };
    const union perf_mem_data_src source = {.val = data_source};
    if (source.mem_lvl & PERF_MEM_LVL_MISS)
        return "";
    /* From Skylake-SP on, this bit alone tells another node's memory and caches from our own. */
    if (source.mem_remote && source.mem_lvl_num == PERF_MEM_LVLNUM_RAM)
        return "remote RAM";
    if (source.mem_remote &&
        ((source.mem_lvl_num >= PERF_MEM_LVLNUM_L1 && source.mem_lvl_num <= PERF_MEM_LVLNUM_L4) ||
         source.mem_lvl_num == PERF_MEM_LVLNUM_ANY_CACHE))
        return "other cache";
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (source.mem_lvl & sources[i].level)
            return sources[i].name;
    /* Newer PMUs give only the level's number. */
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (source.mem_lvl_num == sources[i].number)
            return sources[i].name;
    return "";
}
