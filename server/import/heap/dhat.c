// The JSON of valgrind's DHAT and of Rust's dhat crate: "pps" has the figures of each program
// point, with its frames, leaf first, as places in "ftbl".
#include "import/heap/heap.h"
#include "import/id_tables.h"
#include "import/json_document.h"
#include "import/text.h"

enum { DHAT_VERSION = 2 };

struct program_point {
    int64_t figures[HEAP_METRIC_COUNT];
    size_t first_frame, frame_count;
};

struct dhat {
    enum { MODE_HEAP, MODE_COPY, MODE_AD_HOC } mode;
    unsigned figures; // Those that were met.
    VEC(struct program_point) points;
    VEC(int64_t) frame_numbers;
    struct string_pool frame_texts;
};

static void dhat_deinit(struct dhat *dhat)
{
    vec_deinit(&dhat->points);
    vec_deinit(&dhat->frame_numbers);
    string_pool_deinit(&dhat->frame_texts);
}
DEFINE_AUTO_IN_PLACE(struct dhat, dhat_deinit)

static enum confidence dhat_sniff(struct slice head)
{
    return json_head_find(head, 1, "dhatFileVersion") ? CONFIDENCE_CERTAIN : CONFIDENCE_NONE;
}

static int64_t read_count(struct json_reader *json)
{
    int64_t count = 0;
    if (json_read_integer(json, &count) && (count < 0 || count > PROFILE_MAX_VALUE))
        return json_fail(json, "expected a count");
    return count;
}

static void read_point(struct dhat *dhat, struct json_reader *json)
{
    static const char *const keys[HEAP_METRIC_COUNT] = { "tb", "tbk", "gb", "eb" };
    struct program_point point = { .first_frame = dhat->frame_numbers.count };
    json_each_member (key, json) {
        enum heap_metric figure = 0;
        while (figure < HEAP_METRIC_COUNT && !slice_is(key, keys[figure]))
            figure++;
        if (figure < HEAP_METRIC_COUNT) {
            point.figures[figure] = read_count(json);
            dhat->figures |= 1U << figure;
        } else if (slice_is(key, "fs")) {
            json_each_item (json)
                vec_push(&dhat->frame_numbers, read_count(json));
        } else {
            json_skip(json);
        }
    }
    point.frame_count = dhat->frame_numbers.count - point.first_frame;
    if (!json->error)
        vec_push(&dhat->points, point);
}

static void read_member(struct dhat *dhat, struct json_reader *json, struct profile *profile,
                        struct slice key)
{
    struct slice text;
    if (slice_is(key, "pps")) {
        json_each_item (json)
            read_point(dhat, json);
    } else if (slice_is(key, "ftbl")) {
        json_each_item (json)
            if (json_read_string(json, &text))
                string_pool_add(&dhat->frame_texts, text);
    } else if (slice_is(key, "mode")) {
        if (json_read_string(json, &text))
            dhat->mode = slice_ends_with(text, "copy")     ? MODE_COPY
                         : slice_ends_with(text, "ad-hoc") ? MODE_AD_HOC
                                                           : MODE_HEAP;
    } else if (slice_is(key, "cmd")) {
        if (json_read_string(json, &text))
            header_set_text(profile, "command", text);
    } else if (slice_is(key, "dhatFileVersion")) {
        if (read_count(json) > DHAT_VERSION)
            json_fail(json, "this is a later version of DHAT's format than %d", DHAT_VERSION);
    } else {
        json_skip(json);
    }
}

/** Its other modes count calls of memcpy and the like, or events that the program reports. */
static struct heap_metrics declare_metrics(const struct dhat *dhat, struct builder *builder)
{
    if (dhat->mode == MODE_HEAP)
        return heap_metrics_declare(builder, dhat->figures | HEAP_ALLOCATIONS, BASIS_EXACT);
    bool is_copy = dhat->mode == MODE_COPY;
    struct heap_metrics metrics = heap_metrics_declare(builder, 0, BASIS_EXACT);
    metrics.of[HEAP_ALLOC_BYTES] =
        builder_metric(builder, slice_of(is_copy ? "copy-bytes" : "units"),
                       is_copy ? UNIT_BYTES : UNIT_COUNT, BASIS_EXACT);
    metrics.of[HEAP_ALLOC_COUNT] = builder_metric(
        builder, slice_of(is_copy ? "copy-count" : "events"), UNIT_COUNT, BASIS_EXACT);
    return metrics;
}

static struct error *add_points(const struct dhat *dhat, struct import *import)
{
    struct builder *builder = import->builder;
    struct heap_metrics metrics = declare_metrics(dhat, builder);
    size_t text_count = dhat->frame_texts.strings.count, undefined = 0;
    AUTO(free) frame_id *frame_of_text = NEW_ARRAY(frame_id, text_count + 1);
    AUTO(vec_deinit) frame_list frames = { 0 };
    vec_each (point, &dhat->points) {
        frames.count = 0;
        for (size_t i = 0; i < point->frame_count; i++) {
            size_t number = MIN((size_t)dhat->frame_numbers.at[point->first_frame + i], text_count);
            struct slice text = string_pool_get(&dhat->frame_texts, number);
            undefined += number == text_count;
            if (!frame_of_text[number])
                frame_of_text[number] =
                    number == text_count
                        ? undefined_frame(builder)
                        : valgrind_frame(builder, text) ?: builder_plain_frame(builder, text);
            vec_push(&frames, frame_of_text[number]);
        }
        stack_id stack = 0;
        TRY(frame_list_extend(import, &frames, &stack));
        heap_add_site(builder, &metrics, stack, point->figures);
    }
    warn_of_undefined(builder, undefined);
    return NULL;
}

static struct error *dhat_read(struct import *import)
{
    AUTO(json_reader_deinit) struct json_reader json = json_document_open(import);
    AUTO(dhat_deinit) struct dhat dhat = { 0 };
    json_each_member (key, &json)
        read_member(&dhat, &json, import->builder->profile, key);
    TRY(json_document_close(import, &json));
    TRY(add_points(&dhat, import));
    if (dhat.mode == MODE_HEAP)
        heap_drop_allocator_frames(import->builder);
    functions_adopt_files(import->builder->profile);
    return NULL;
}

const struct importer dhat_importer = {
    .name = "dhat",
    .summary = "allocations, from valgrind's DHAT or Rust's dhat crate",
    .sniff = dhat_sniff,
    .read = dhat_read,
};
