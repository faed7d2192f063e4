// The output of valgrind's massif: snapshots of the heap's size, some with a tree of who holds it.
// The tree is upside down: its root is the allocator, and each row's children are its callers.
//   n1: 8950 0x401100: parse (parse.c:12)      1 caller follows; 8950 bytes are live through here
#include "import/heap/heap.h"
#include "import/text.h"

struct snapshot {
    struct sink tree; // Its rows, each with a newline.
    int64_t bytes;
    bool is_peak;
};

struct open_node {
    int64_t callers_left, bytes_left;
};

struct massif {
    struct import *import;
    struct snapshot current, largest;
    int64_t most_bytes; // In any snapshot, with a tree or not.
    VEC(struct open_node) open;
    frame_list frames; // Of the open rows but the root, leaf first.
};

static enum confidence massif_sniff(struct slice head)
{
    return text_has_line(head, "time_unit: ") && text_has_line(head, "snapshot=") &&
                   text_has_line(head, "mem_heap_B=")
               ? CONFIDENCE_CERTAIN
               : CONFIDENCE_NONE;
}

static bool take_row(struct slice *line, struct open_node *node)
{
    return slice_take_prefix(line, "n") &&
           text_to_count(slice_take_until(line, ':'), &node->callers_left) &&
           text_to_count(slice_take_word(line), &node->bytes_left);
}

/** A row that is no frame reads "in 3 places, all below massif's threshold". */
static frame_id read_frame(struct builder *builder, struct slice text)
{
    return valgrind_frame(builder, text)
               ?: frame_text_label(builder, SLICE("[below massif's threshold]"));
}

static struct error *close_node(struct massif *massif, metric_id metric)
{
    struct sample_row sample = { 0 };
    int64_t bytes = vec_pop(&massif->open).bytes_left;
    if (bytes > 0) {
        TRY(frame_list_extend(massif->import, &massif->frames, &sample.stack));
        builder_weighted_sample(massif->import->builder, sample, metric, bytes);
    }
    massif->frames.count -= massif->open.count > 0;
    return NULL;
}

static struct error *add_tree(struct massif *massif, const struct snapshot *snapshot)
{
    struct builder *builder = massif->import->builder;
    metric_id metric =
        heap_metrics_declare(builder, 1U << HEAP_PEAK_BYTES, BASIS_EXACT).of[HEAP_PEAK_BYTES];
    for (struct slice rest = sink_contents(&snapshot->tree), line; text_take_line(&rest, &line);) {
        struct open_node node = { 0 };
        take_row(&line, &node);
        if (massif->open.count) {
            struct open_node *callee = &vec_last(&massif->open);
            callee->callers_left--;
            callee->bytes_left -= MIN(node.bytes_left, callee->bytes_left);
            vec_push(&massif->frames, read_frame(builder, slice_trim(line)));
        }
        vec_push(&massif->open, node);
        while (massif->open.count && vec_last(&massif->open).callers_left <= 0)
            TRY(close_node(massif, metric));
    }
    if (massif->open.count)
        import_cut_short(massif->import);
    while (massif->open.count)
        TRY(close_node(massif, metric));
    return NULL;
}

static void close_snapshot(struct massif *massif)
{
    struct snapshot *current = &massif->current, *largest = &massif->largest;
    if (current->tree.length &&
        (current->is_peak || (!largest->is_peak && current->bytes >= largest->bytes))) {
        largest->tree.length = 0;
        sink_slice(&largest->tree, sink_contents(&current->tree));
        largest->bytes = current->bytes;
        largest->is_peak = current->is_peak;
    }
}

static void read_line(struct massif *massif, struct slice line)
{
    struct snapshot *current = &massif->current;
    struct slice value = line, row = line, key = slice_take_until(&value, '=');
    if (take_row(&row, &(struct open_node){ 0 })) {
        sink_slice(&current->tree, line);
        sink_char(&current->tree, '\n');
    } else if (slice_is(key, "snapshot")) {
        close_snapshot(massif);
        current->tree.length = 0;
        current->bytes = current->is_peak = 0;
    } else if (slice_is(key, "mem_heap_B") && text_to_count(value, &current->bytes)) {
        massif->most_bytes = MAX(massif->most_bytes, current->bytes);
    } else if (slice_is(key, "heap_tree")) {
        current->is_peak = slice_is(value, "peak");
    } else if (slice_take_prefix(&line, "cmd: ")) {
        header_set_text(massif->import->builder->profile, "command", line);
    } else if (*line.at != '#' && !slice_starts_with(line, "desc:") &&
               !slice_starts_with(line, "time_unit:") &&
               !text_is_one_of(key, "time mem_heap_extra_B mem_stacks_B")) {
        if (*header_text(massif->import->builder->profile, "command"))
            import_skip_line(massif->import, "expected 'key=value' or a row of a heap tree");
        else
            import_skip_title(massif->import);
    }
}

static void massif_deinit(struct massif *massif)
{
    sink_deinit(&massif->current.tree);
    sink_deinit(&massif->largest.tree);
    vec_deinit(&massif->open);
    vec_deinit(&massif->frames);
}
DEFINE_AUTO_IN_PLACE(struct massif, massif_deinit)

static struct error *massif_read(struct import *import)
{
    AUTO(massif_deinit) struct massif massif = { .import = import };
    for (struct slice line; import_line(import, &line);)
        read_line(&massif, slice_trim_start(line));
    close_snapshot(&massif);
    TRY(add_tree(&massif, &massif.largest));
    if (!massif.largest.is_peak && massif.largest.bytes < massif.most_bytes)
        header_warn(import->builder->profile,
                    "the largest snapshot with stacks holds %s bytes, but the heap reached %s; run "
                    "massif with --detailed-freq=1",
                    format_count(massif.largest.bytes).text, format_count(massif.most_bytes).text);
    functions_adopt_files(import->builder->profile);
    return NULL;
}

const struct importer massif_importer = {
    .name = "massif",
    .summary = "the heap at its peak, from valgrind's massif",
    .sniff = massif_sniff,
    .read = massif_read,
};
