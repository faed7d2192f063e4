#include "import/perf/script_chains.h"

/** Removes the next line with its line feed. Without one, it removes all and gives nothing. */
static inline struct slice take_line(struct slice *text)
{
    const char *end = memchr(text->at, '\n', text->length);
    struct slice line = slice_between(text->at, end ? end + 1 : text->at);
    *text = slice_skip(*text, line.length ?: text->length);
    return line;
}

void script_chains_scan(struct script_chains *chains, struct slice text)
{
    chains->each.count = chains->lines.count = 0;
    struct script_chain chain = { 0 };
    struct slice last = SLICE("");
    while (text.length) {
        if (*text.at != '\t') {
            take_line(&text);
            continue;
        }
        chain.at = text.at;
        if (last.length && slice_equals(slice_head(text, last.length), last)) {
            text = slice_skip(text, last.length);
        } else {
            chain.first = chains->lines.count;
            for (struct slice line;
                 slice_starts_with(text, "\t") && (line = take_line(&text)).length;)
                vec_push(&chains->lines, (struct piece){ .text = line });
            chain.count = chains->lines.count - chain.first;
            last = slice_between(chain.at, text.at);
        }
        if (chain.count)
            vec_push(&chains->each, chain);
    }
    frame_cache_find(&chains->cache, &chains->lines);
}

void script_chains_deinit(struct script_chains *chains)
{
    vec_deinit(&chains->each);
    vec_deinit(&chains->lines);
    frame_cache_deinit(&chains->cache);
}
