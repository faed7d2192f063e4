// A function's lines and instructions on both sides, and the same view with the sides swapped.
#include <inttypes.h>

#include "analysis/diff/listing.h"
#include "analysis/views/lines.h"
#include "analysis/views/path.h"
#include "fireside/base/map.h"
#include "page/diff_questions.h"

enum { MAX_INSTRUCTIONS = 20000 };

static uint32_t line_of(const struct listing_row *row)
{
    return row->line[SIDE_NEW] ?: row->line[SIDE_BASE];
}

/** How a link names a line, to free. One that only the base has may share its number with another.
 */
static char *line_key(const struct listing_row *row)
{
    return line_of(row)
               ? mem_format("%s%s:%u", row->line[SIDE_NEW] ? "" : "-", row->file, line_of(row))
               : mem_strdup("");
}

static uint64_t hash_line(const char *file, uint32_t line)
{
    return hash_combine(hash_bytes(path_basename(file), strlen(path_basename(file))), line);
}

/** An instruction that only the base has goes with the source row of its line in the base. */
static void put_keys(struct json_writer *json, const listing_rows *rows, const listing_rows *lines)
{
    AUTO(map_deinit) struct map by_base_line = { 0 };
    vec_each (line, lines)
        *map_slot(&by_base_line, hash_line(line->file, line->line[SIDE_BASE])) =
            (uint64_t)(line - lines->at);
    json_put_column (json, "key", i, rows->count) {
        const struct listing_row *row = &rows->at[i];
        uint32_t base_line = row->presence == PRESENCE_REMOVED ? row->line[SIDE_BASE] : 0;
        const uint64_t *found =
            base_line ? map_find(&by_base_line, hash_line(row->file, base_line))
                            ?: map_find(&by_base_line,
                                        hash_line(lines->count ? lines->at->file : "", base_line))
                      : NULL;
        AUTO(free) char *key = line_key(found ? &lines->at[*found] : row);
        json_put_text(json, NULL, key);
    }
}

static void put_rows(struct json_writer *json, const listing_rows *rows, const listing_rows *lines)
{
    json_put_column (json, "file", i, rows->count)
        json_put_text(json, NULL, rows->at[i].file);
    json_put_column (json, "line", i, rows->count)
        json_put_int(json, NULL, line_of(&rows->at[i]));
    json_put_column (json, "text", i, rows->count)
        json_put_text(json, NULL, rows->at[i].text);
    json_put_column (json, "listed", i, rows->count)
        json_put_text(json, NULL, presence_name(rows->at[i].presence));
    json_put_column (json, "edited", i, rows->count)
        json_put_int(json, NULL, rows->at[i].is_edit);
    json_put_column (json, "interest", i, rows->count)
        json_put_real(json, NULL, rows->at[i].interest, 4);
    put_keys(json, rows, lines);
    diff_put_cost_columns(json, rows->count ? rows->at->cost : NULL, sizeof *rows->at, rows->count);
}

struct error *diff_answer_source(const struct diff_question *question)
{
    const struct comparison *comparison = question->comparison;
    struct json_writer *json = &question->reply->json;
    AUTO(free) uint8_t *marks = NULL;
    subject_id subject = 0;
    TRY(diff_choose_function(question, &marks, &subject));
    AUTO(vec_deinit) listing_rows lines = { 0 };
    AUTO(vec_deinit) listing_rows code = { 0 };
    listing_create(comparison, marks, &lines, &code);
    code.count = MIN(code.count, MAX_INSTRUCTIONS);

    json_open_object(json, "lines");
    put_rows(json, &lines, &lines);
    json_close_object(json);
    json_open_object(json, "instructions");
    json_put_column (json, "subject", i, code.count)
        reply_subject(question->reply, NULL, code.at[i].function);
    json_put_column (json, "address", i, code.count)
        sink_printf(json_put_raw(json, NULL), "\"%s0x%" PRIx64 "\"",
                    code.at[i].presence == PRESENCE_REMOVED ? "-" : "", code.at[i].address);
    put_rows(json, &code, &lines);
    json_close_object(json);
    json_put_int(json, "unplaced", 0);
    bool has_text = false;
    vec_each (line, &lines)
        has_text |= line->text != NULL;
    const struct profile *newest =
        comparison->sources[comparison->run_count - 1].selection->profile;
    json_put_text(json, "why", has_text ? NULL : annotation_why_no_source(newest));
    return NULL;
}

/** For each matched subject, its number in the swapped comparison. The caller frees them. */
static subject_id *swapped_subjects(const struct comparison *comparison,
                                    const struct comparison *swapped)
{
    subject_id *other = NEW_ARRAY(subject_id, comparison_subjects(comparison)->count);
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct source *own = &comparison->sources[run];
        const struct source *there =
            &swapped->sources[(run + swapped->model.design.runs[SIDE_BASE]) % swapped->run_count];
        for (subject_id s = 1; s < own->selection->subjects.count; s++)
            other[own->subject_of[s]] = there->subject_of[s];
    }
    return other;
}

static uint64_t hash_key(struct subject_key key)
{
    return hash_bytes(key.text, SUBJECT_KEY_LENGTH);
}

static struct error *put_swapped_paths(struct json_writer *json,
                                       const struct comparison *comparison,
                                       const struct comparison *swapped, const subject_id *other,
                                       const struct params *params)
{
    AUTO(map_deinit) struct map by_key = { 0 };
    for (subject_id s = 1; s < comparison_subjects(comparison)->count; s++)
        if (other[s])
            *map_slot(&by_key, hash_key(subject_key(&comparison_subjects(comparison)->at[s]))) =
                other[s];
    json_open_array(json, "paths");
    for (const struct param *param = params->at; param < params->at + params->count; param++) {
        if (strcmp(param->key, "path") != 0)
            continue;
        AUTO(vec_deinit) key_path path = { 0 };
        TRY(path_parse(param->value, &path));
        vec_each (key, &path) {
            const uint64_t *found = map_find(&by_key, hash_key(*key));
            *key = found ? subject_key(&comparison_subjects(swapped)->at[*found]) : *key;
        }
        AUTO(free) char *text = path_format(&path);
        json_put_text(json, NULL, text);
    }
    json_close_array(json);
    return NULL;
}

static void list_lines(const struct comparison *comparison, subject_id subject, listing_rows *lines)
{
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, comparison_subjects(comparison)->count);
    marks[subject] = true;
    listing_create(comparison, marks, lines, NULL);
}

/** The caller frees it; it may be null. */
static char *swapped_line(const listing_rows *lines, const listing_rows *swapped, const char *key)
{
    vec_each (line, lines) {
        AUTO(free) char *own = line_key(line);
        if (strcmp(own, key) != 0)
            continue;
        enum side side = line->line[SIDE_NEW] ? SIDE_NEW : SIDE_BASE;
        bool is_own_file = strcmp(line->file, lines->at->file) == 0;
        vec_each (there, swapped)
            if (there->line[!side] == line->line[side] &&
                (is_own_file || strcmp(path_basename(there->file), path_basename(line->file)) == 0))
                return line_key(there);
    }
    return NULL;
}

struct error *diff_answer_swap(const struct comparison *comparison,
                               const struct comparison *swapped, const struct params *params,
                               struct sink *out)
{
    struct json_writer json = { .sink = out };
    const struct subjects *subjects = comparison_subjects(comparison);
    AUTO(free) subject_id *other = swapped_subjects(comparison, swapped);
    json_open_object(&json, NULL);
    TRY(put_swapped_paths(&json, comparison, swapped, other, params));

    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, subjects->count);
    if (params_text(params, "function"))
        error_free(subjects_resolve(subjects, params_text(params, "function"), false, marks));
    subject_id chosen = 0;
    for (subject_id s = 1; s < subjects->count && !chosen; s++)
        chosen = marks[s] && other[s] ? s : 0;
    AUTO(free) char *reference =
        chosen ? subject_reference(comparison_subjects(swapped), other[chosen]) : NULL;
    json_put_text(&json, "function", reference);

    AUTO(vec_deinit) listing_rows lines = { 0 };
    AUTO(vec_deinit) listing_rows swapped_lines = { 0 };
    if (chosen && params_text(params, "line")) {
        list_lines(comparison, chosen, &lines);
        list_lines(swapped, other[chosen], &swapped_lines);
    }
    AUTO(free) char *line = swapped_line(&lines, &swapped_lines, params_text(params, "line") ?: "");
    json_put_text(&json, "line", line);
    json_close_object(&json);
    return NULL;
}
