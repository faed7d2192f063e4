// Browsers load no module files from file://, so each module becomes a function that returns its
// exports, and they all run in one script, imports first.
#include "export/html_page.h"

#include <ctype.h>

#include "fireside/base/escape.h"
#include "fireside/base/vec.h"
#include "page/assets.h"

enum { LEAST_BYTES_PER_BOX = 25 };

struct bundle {
    struct sink code;
    VEC(struct module {
        const struct asset *asset;
        bool is_written;
    }) modules;
};

static struct error *find_asset(const char *path, const struct asset **out)
{
    *out = asset_find(path);
    return *out ? NULL : error_new(ERROR_SYSTEM, "this build lacks web/%s", path);
}

/** The asset that `importer` means by a path that starts with "./" or "../". */
static char *resolve(const char *importer, struct slice path)
{
    struct slice folder = slice_between(importer, path_basename(importer));
    slice_take_prefix(&path, "./");
    while (folder.length && slice_take_prefix(&path, "../")) {
        const char *slash = slice_find_last(slice_head(folder, folder.length - 1), "/");
        folder.length = slash ? (size_t)(slash + 1 - folder.at) : 0;
    }
    return mem_format("%.*s%.*s", SLICE_ARGS(folder), SLICE_ARGS(path));
}

static struct error *add_module(struct bundle *bundle, const char *path, size_t *number);

/** Takes the import that starts `*rest`, and writes it as a declaration. */
static struct error *translate_import(struct bundle *bundle, const char *importer,
                                      struct slice *rest, struct sink *body)
{
    struct slice names = slice_trim(slice_take_until(rest, '}'));
    bool is_plain = slice_starts_with(names, "{") && !slice_find(names, " as ") &&
                    slice_take_prefix(rest, " from '");
    if (!is_plain)
        return error_new(ERROR_SYSTEM, "web/%s has an import that cannot be inlined", importer);
    AUTO(free) char *path = resolve(importer, slice_take_until(rest, '\''));
    size_t number;
    TRY(add_module(bundle, path, &number));
    sink_printf(body, "const %.*s } = module%zu", SLICE_ARGS(names), number);
    return NULL;
}

/** The name in "async function name(...)", "const name = ..." and the like. */
static struct slice declared_name(struct slice declaration)
{
    slice_take_prefix(&declaration, "async ");
    slice_take_word(&declaration);
    declaration = slice_trim_start(declaration);
    size_t length = 0;
    while (length < declaration.length &&
           (isalnum((unsigned char)declaration.at[length]) || strchr("_$", declaration.at[length])))
        length++;
    return slice_head(declaration, length);
}

static struct error *write_module(struct bundle *bundle, const struct asset *asset, size_t number)
{
    AUTO(sink_deinit) struct sink body = { 0 };
    AUTO(sink_deinit) struct sink exports = { 0 };
    for (struct slice rest = { asset->bytes, asset->length }; rest.length;) {
        if (slice_take_prefix(&rest, "import "))
            TRY(translate_import(bundle, asset->path, &rest, &body));
        else if (slice_take_prefix(&rest, "export "))
            sink_printf(&exports, "%.*s, ", SLICE_ARGS(declared_name(rest)));
        sink_slice(&body, slice_take_until(&rest, '\n'));
        sink_char(&body, '\n');
    }
    sink_printf(&bundle->code, "// %s\nconst module%zu = await (async () => {\n", asset->path,
                number);
    sink_slice(&bundle->code, sink_contents(&body));
    sink_printf(&bundle->code, "return { %.*s};\n})();\n", SLICE_ARGS(sink_contents(&exports)));
    return NULL;
}

static struct error *add_module(struct bundle *bundle, const char *path, size_t *number)
{
    const struct asset *asset;
    TRY(find_asset(path, &asset));
    for (*number = 0; *number < bundle->modules.count; ++*number)
        if (bundle->modules.at[*number].asset == asset)
            return bundle->modules.at[*number].is_written
                       ? NULL
                       : error_new(ERROR_SYSTEM, "web/%s is in a cycle of imports", path);
    vec_push(&bundle->modules, (struct module){ asset, false });
    TRY(write_module(bundle, asset, *number));
    bundle->modules.at[*number].is_written = true;
    return NULL;
}

/** Within a script, these would end the element or change how its end is found. */
static void write_script_text(struct sink *sink, struct slice code)
{
    while (code.length) {
        sink_slice(sink, slice_take_until(&code, '<'));
        bool is_markup = slice_starts_with(code, "/script") || slice_starts_with(code, "!--");
        sink_text(sink, is_markup ? "<\\" : code.length ? "<" : "");
    }
}

static struct error *write_script(const char *path, struct sink *sink)
{
    struct bundle bundle = { 0 };
    size_t number;
    struct error *error = add_module(&bundle, path, &number);
    sink_text(sink, "<script type=\"module\">\n");
    write_script_text(sink, sink_contents(&bundle.code));
    sink_text(sink, "</script>");
    sink_deinit(&bundle.code);
    vec_deinit(&bundle.modules);
    return error;
}

static struct error *write_styles(const char *paths, struct sink *sink)
{
    sink_text(sink, "<style>\n");
    for (struct slice rest = slice_of(paths); rest.length;) {
        struct slice word = slice_take_word(&rest);
        AUTO(free) char *path = mem_strndup(word.at, word.length);
        const struct asset *asset;
        TRY(find_asset(path, &asset));
        sink_text(sink, asset->bytes);
    }
    sink_text(sink, "</style>");
    return NULL;
}

static struct error *fill_marker(const struct html_page *page, struct slice marker,
                                 struct sink *sink)
{
    if (slice_is(marker, "styles"))
        return write_styles(page->styles, sink);
    if (slice_is(marker, "script"))
        return write_script(page->script, sink);
    if (slice_is(marker, "title")) {
        sink_text(sink, "<title>");
        escape_xml(sink, page->title);
        sink_text(sink, "</title>");
    } else if (slice_is(marker, "data")) {
        sink_text(sink, "<script type=\"application/json\" id=\"profile\">");
        for (const char *next = page->json.at; next < slice_end(page->json); next++)
            sink_slice(sink, *next == '<' ? SLICE("\\u003c") : (struct slice){ next, 1 });
        sink_text(sink, "</script>");
    }
    return NULL;
}

struct error *html_page_write(const struct html_page *page, struct sink *sink)
{
    const struct asset *template;
    TRY(find_asset("export.html", &template));
    for (struct slice rest = { template->bytes, template->length }; rest.length;) {
        struct slice line = slice_take_until(&rest, '\n'), marker = line;
        if (slice_take_prefix(&marker, "<!--") && slice_take_suffix(&marker, "-->"))
            TRY(fill_marker(page, marker, sink));
        else
            sink_slice(sink, line);
        sink_char(sink, '\n');
    }
    return NULL;
}

struct error *html_fit_graph(html_graph_writer *write, void *context, size_t max_bytes,
                             struct sink *out)
{
    AUTO(sink_deinit) struct sink attempt = { 0 };
    for (double limit = MAX((double)max_bytes / LEAST_BYTES_PER_BOX, 1);;) {
        attempt.length = 0;
        TRY(write(context, (uint32_t)limit, &attempt));
        if (attempt.length <= max_bytes || limit < 2)
            break;
        limit = MAX(limit * 0.95 * (double)max_bytes / (double)attempt.length, 1);
    }
    sink_slice(out, sink_contents(&attempt));
    return NULL;
}
