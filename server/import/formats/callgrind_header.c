#include "import/formats/callgrind_header.h"

#include <strings.h>

#include "import/call_graph.h"
#include "import/text.h"

struct callgrind_header callgrind_header_init(struct builder *builder)
{
    return (struct callgrind_header){
        .builder = builder,
        .position_count = 1,
        .address_position = CALLGRIND_MAX_POSITIONS,
    };
}

void callgrind_header_deinit(struct callgrind_header *header)
{
    map_deinit(&header->long_names);
}

static void read_positions(struct callgrind_header *header, struct slice names)
{
    header->line_position = header->address_position = CALLGRIND_MAX_POSITIONS;
    header->position_count = 0;
    while (names.length && header->position_count < CALLGRIND_MAX_POSITIONS) {
        struct slice name = slice_take_word(&names);
        if (slice_is(name, "line"))
            header->line_position = header->position_count;
        if (slice_is(name, "instr"))
            header->address_position = header->position_count;
        header->position_count++;
    }
}

/** The unit that closes "Time_(10ns)" or "sysTime (elapsed us)", or an empty slice. */
static struct slice bracketed_unit(struct slice text)
{
    const char *opening = slice_find_last(text, "(");
    if (!opening || !slice_take_suffix(&text, ")"))
        return SLICE("");
    text = slice_between(opening + 1, slice_end(text));
    return text_take_last_word(&text);
}

/** "event: sysTime : sysTime (elapsed us)". */
static void read_long_name(struct callgrind_header *header, struct slice text)
{
    string_id name = builder_string(header->builder, slice_trim(slice_take_until(&text, ':')));
    *map_slot(&header->long_names, name) = builder_string(header->builder, text);
}

/** Valgrind counts every event, but other tools write samples and measured times in this format. */
static enum metric_basis basis_of(struct slice name)
{
    AUTO(free) char *text = mem_strndup(name.at, name.length);
    if (strcasecmp(text, "samples") == 0 || strcasecmp(text, "hits") == 0)
        return BASIS_COUNTED;
    bool is_measured = strcasestr(text, "time") || strcasestr(text, "tick") ||
                       strcasestr(text, "cpu") || strcasestr(text, "wall") ||
                       strcasestr(text, "cycles");
    return is_measured ? BASIS_SCALED : BASIS_EXACT;
}

static struct callgrind_event add_event(struct callgrind_header *header, struct slice name)
{
    struct builder *builder = header->builder;
    const uint64_t *long_name = map_find(&header->long_names, builder_string(builder, name));
    struct slice stated = bracketed_unit(name);
    if (!stated.length && long_name)
        stated = bracketed_unit(profile_slice(builder->profile, (string_id)*long_name));
    if (name.length > 1 && time_unit_ns(name)) {
        stated = name;
        name = SLICE("time");
    }
    int64_t unit_ns;
    if (text_to_duration(stated, &unit_ns) && unit_ns)
        return (struct callgrind_event){
            builder_metric(builder, name, UNIT_NANOSECONDS, BASIS_SCALED), unit_ns
        };
    enum metric_basis basis = slice_is(stated, UNIT_SAMPLES) ? BASIS_COUNTED : basis_of(name);
    const char *unit = basis == BASIS_COUNTED         ? UNIT_SAMPLES
                       : slice_is(stated, UNIT_BYTES) ? UNIT_BYTES
                                                      : UNIT_COUNT;
    return (struct callgrind_event){ builder_metric(builder, name, unit, basis), 1 };
}

static void read_events(struct callgrind_header *header, struct slice names)
{
    for (header->event_count = 0; names.length;) {
        struct callgrind_event event = add_event(header, slice_take_word(&names));
        if (header->event_count < PROFILE_MAX_METRICS)
            header->events[header->event_count++] = event;
    }
}

static void read_creator(struct callgrind_header *header, struct slice name)
{
    header->is_from_valgrind = header->marks_recursion = slice_starts_with(name, "callgrind-");
    header->closing_key = header->marks_recursion             ? "totals"
                          : slice_starts_with(name, "xdebug") ? "summary"
                                                              : NULL;
}

bool callgrind_header_read(struct callgrind_header *header, struct slice line)
{
    struct slice key = slice_take_until(&line, ':'), value = slice_trim(line);
    if (!text_is_one_of(
            key, "version creator pid cmd part thread desc positions event events summary totals"))
        return false;
    struct slice rest = value;
    int64_t number = 0;
    text_to_count(slice_take_word(&rest), &number);
    if (slice_is(key, "creator"))
        read_creator(header, value);
    if (slice_is(key, "positions"))
        read_positions(header, value);
    if (slice_is(key, "event"))
        read_long_name(header, value);
    if (slice_is(key, "events"))
        read_events(header, value);
    if (slice_is(key, "cmd"))
        header_set_text(header->builder->profile, "command", value);
    if (slice_is(key, "desc") && slice_starts_with(value, "I1 cache:") && !header->closing_key) {
        header->closing_key = "summary"; // Cachegrind does not give its name.
        header->is_from_valgrind = true;
    }
    header->lacks_calls |= slice_is(key, "desc") && slice_is(value, "Calls: not counted");
    if (slice_is(key, "pid"))
        header->pid = number;
    if (slice_is(key, "thread"))
        header->thread = !header->thread || header->thread == number ? number : -1;
    if (slice_is(key, "totals"))
        header->declared_total = cost_sum(header->declared_total, number);
    header->is_closed |= header->closing_key && slice_is(key, header->closing_key);
    return true;
}

thread_id callgrind_header_thread(const struct callgrind_header *header)
{
    if (header->thread <= 0)
        return 0;
    process_id process = builder_process(header->builder, header->pid, SLICE(""));
    return builder_thread(header->builder, process, header->thread, SLICE(""));
}
