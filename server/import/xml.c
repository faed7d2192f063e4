#include "import/xml.h"

#include <expat.h>

#include "import/text.h"

enum { MAX_TITLE_LINES = 5, MAX_DEPTH = 200, FEED_BYTES = 1 << 20 };

struct document {
    XML_Parser parser;
    struct xml_listener listener;
    struct sink text;
    size_t depth;
    bool has_begun, has_ended;
};

static void open_element(void *context, const char *element, const char **attributes)
{
    struct document *document = context;
    document->text.length = 0;
    if (++document->depth > MAX_DEPTH)
        XML_StopParser(document->parser, false);
    else
        document->listener.open(document->listener.context, element, attributes);
}

static void close_element(void *context, const char *element)
{
    struct document *document = context;
    if (document->depth > MAX_DEPTH)
        return;
    document->listener.close(document->listener.context, element, sink_contents(&document->text));
    document->text.length = 0;
    document->has_ended = !--document->depth;
}

static void add_text(void *context, const char *text, int length)
{
    sink_write(&((struct document *)context)->text, text, (size_t)length);
}

// These put expat under the import's budget of memory.
static void *resize(void *block, size_t size)
{
    return mem_resize(block, size, 1);
}

static void *allocate(size_t size)
{
    return mem_alloc(size, 1);
}

/** flamegraph.pl cuts labels in the middle of a character, which XML does not allow. */
static bool feed_line(struct document *document, struct slice line)
{
    AUTO(free) char *mended = utf8_is_clean(line) ? NULL : utf8_mend(line);
    for (line = mended ? slice_of(mended) : line; line.length; line = slice_skip(line, FEED_BYTES))
        if (!XML_Parse(document->parser, line.at, (int)slice_head(line, FEED_BYTES).length, false))
            return false;
    return XML_Parse(document->parser, "\n", 1, false);
}

bool xml_read(struct import *import, struct xml_listener listener)
{
    static const XML_Memory_Handling_Suite memory = { allocate, resize, free };
    struct document document = { XML_ParserCreate_MM("UTF-8", &memory, NULL), listener,
                                 .depth = 0 };
    XML_SetUserData(document.parser, &document);
    XML_SetElementHandler(document.parser, open_element, close_element);
    XML_SetCharacterDataHandler(document.parser, add_text);
    bool is_sound = true;
    for (struct slice line; is_sound && input_line(import->input, &line);) {
        line = slice_trim(line);
        document.has_begun |= slice_starts_with(line, "<");
        if (!line.length)
            import->blank_lines++;
        else if (!document.has_begun)
            import_skip_title(import);
        else if (document.has_ended)
            import_skip_line(import, "it follows the end of the XML");
        else
            is_sound = feed_line(&document, line);
    }
    // expat may hold back the last tags until it is told that nothing follows.
    if (is_sound && !XML_Parse(document.parser, "", 0, true) && document.has_begun)
        import_cut_short(import);
    if (!is_sound)
        import_skip_line(import, "the XML cannot be read from here on (%s)",
                         document.depth > MAX_DEPTH
                             ? "it is nested too deeply"
                             : XML_ErrorString(XML_GetErrorCode(document.parser)));
    XML_ParserFree(document.parser);
    sink_deinit(&document.text);
    return document.has_ended;
}

const char *xml_attribute(xml_attributes attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, name) == 0)
            return attributes[1];
    return "";
}

bool xml_has_root(struct slice head, const char *element)
{
    struct slice rest = head, line = { head.at, 0 };
    for (int titles = 0; !slice_starts_with(slice_trim_start(line), "<"); titles++)
        if (titles > MAX_TITLE_LINES || !text_take_line(&rest, &line))
            return false;
    rest = slice_trim_start(slice_between(line.at, slice_end(head)));
    while (slice_starts_with(rest, "<?") || slice_starts_with(rest, "<!")) {
        const char *end = slice_find(rest, slice_starts_with(rest, "<!--") ? "-->" : ">");
        rest = slice_between(end ?: slice_end(rest), slice_end(rest));
        slice_take_until(&rest, '>');
        rest = slice_trim_start(rest);
    }
    return slice_take_prefix(&rest, "<") && slice_take_prefix(&rest, element) && rest.length &&
           (*rest.at == '>' || char_is_space(*rest.at));
}
