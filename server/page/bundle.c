// Each imported module becomes a function that returns its exports.
#include "page/bundle.h"

#include <ctype.h>

#include "fireside/base/vec.h"
#include "page/assets.h"

struct bundle {
    struct sink *out;
    VEC(struct part {
        const struct asset *asset;
        bool is_written;
    }) parts;
};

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

static struct error *add_part(struct bundle *bundle, const char *path, size_t *number);

/** Adds the file that `*rest` names, up to the closing quote. */
static struct error *add_import(struct bundle *bundle, const char *importer, struct slice *rest,
                                size_t *number)
{
    AUTO(free) char *path = resolve(importer, slice_take_until(rest, '\''));
    return add_part(bundle, path, number);
}

/** Takes the import that starts `*rest`, and writes it as a declaration. */
static struct error *translate_import(struct bundle *bundle, const char *importer,
                                      struct slice *rest, struct sink *body)
{
    struct slice names = slice_trim(slice_take_until(rest, '}'));
    bool is_plain = slice_starts_with(names, "{") && !slice_find(names, " as ") &&
                    slice_take_prefix(rest, " from '");
    if (!is_plain)
        return error_new(ERROR_SYSTEM, "web/%s has an import that cannot be inlined", importer);
    size_t number;
    TRY(add_import(bundle, importer, rest, &number));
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
    sink_printf(bundle->out, "// %s\n", asset->path);
    if (number)
        sink_printf(bundle->out, "const module%zu = (function () {\n", number);
    sink_slice(bundle->out, sink_contents(&body));
    if (number)
        sink_printf(bundle->out, "return { %.*s};\n})();\n", SLICE_ARGS(sink_contents(&exports)));
    return NULL;
}

static struct error *write_styles(struct bundle *bundle, const struct asset *asset)
{
    for (struct slice rest = { asset->bytes, asset->length }; rest.length;) {
        struct slice line = slice_take_until(&rest, '\n');
        size_t number;
        if (slice_take_prefix(&line, "@import '"))
            TRY(add_import(bundle, asset->path, &line, &number));
        else
            sink_printf(bundle->out, "%.*s\n", SLICE_ARGS(line));
    }
    return NULL;
}

static struct error *add_part(struct bundle *bundle, const char *path, size_t *number)
{
    const struct asset *asset = asset_find(path);
    if (!asset)
        return error_new(ERROR_SYSTEM, "this build lacks web/%s", path);
    for (*number = 0; *number < bundle->parts.count; ++*number)
        if (bundle->parts.at[*number].asset == asset)
            return bundle->parts.at[*number].is_written
                       ? NULL
                       : error_new(ERROR_SYSTEM, "web/%s is in a cycle of imports", path);
    vec_push(&bundle->parts, (struct part){ asset, false });
    if (slice_ends_with(slice_of(path), ".js"))
        TRY(write_module(bundle, asset, *number));
    else if (slice_ends_with(slice_of(path), ".css"))
        TRY(write_styles(bundle, asset));
    else
        sink_slice(bundle->out, (struct slice){ asset->bytes, asset->length });
    bundle->parts.at[*number].is_written = true;
    return NULL;
}

struct error *bundle_write(const char *path, struct sink *out)
{
    struct bundle bundle = { .out = out };
    size_t number;
    struct error *error = add_part(&bundle, path, &number);
    vec_deinit(&bundle.parts);
    return error;
}
