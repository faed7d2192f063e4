// The HTML pages. Each is a fixed file whose head is filled in: the base of its relative links, and
// a title and a summary, which chat programs show beside a link.
#include "analysis/amount.h"
#include "fireside/base/escape.h"
#include "fireside/base/units.h"
#include "http/links.h"
#include "http/routes.h"
#include "http/static_files.h"
#include "page/assets.h"
#include "store/summary.h"

#define HEAD_MARKER "<!--head-->"

struct page {
    const char *asset;
    unsigned status;
    const char *title, *description;
    const char *first_question; // Asked while the script loads, so that the index opens meanwhile.
};

static void write_tag(struct sink *html, const char *before, const char *text, const char *after)
{
    sink_text(html, before);
    escape_xml(html, text);
    sink_text(html, after);
}

static void write_head(struct sink *html, const struct request *request, const struct page *page)
{
    write_tag(html, "<base href=\"", request->site->prefix, "/\">\n");
    if (page->first_question)
        write_tag(html, "<link rel=\"preload\" as=\"fetch\" crossorigin href=\"",
                  page->first_question, "\">\n");
    write_tag(html, "<title>", page->title, " · Fireside</title>\n");
    write_tag(html, "<meta name=\"description\" content=\"", page->description, "\">\n");
    write_tag(html, "<meta property=\"og:title\" content=\"", page->title, "\">\n");
    write_tag(html, "<meta property=\"og:description\" content=\"", page->description, "\">\n");
    sink_text(html, "<meta property=\"og:site_name\" content=\"Fireside\">\n"
                    "<meta property=\"og:type\" content=\"website\">\n"
                    "<meta name=\"twitter:card\" content=\"summary\">\n");
}

static struct error *reply_page(struct request *request, struct page page)
{
    const struct asset *asset = asset_find(page.asset);
    const char *marker = asset ? strstr(asset->bytes, HEAD_MARKER) : NULL;
    if (!marker)
        return error_new(ERROR_SYSTEM, "this build has no usable %s", page.asset);
    if (page.first_question)
        worker_pool_warm_up(request->site->workers);
    AUTO(sink_deinit) struct sink html = { 0 };
    sink_slice(&html, slice_between(asset->bytes, marker));
    write_head(&html, request, &page);
    sink_text(&html, marker + strlen(HEAD_MARKER));
    reply_text(request, page.status, "text/html; charset=utf-8", sink_contents(&html));
    return NULL;
}

/** The page itself says what is missing, once its first question fails. */
static struct error *reply_missing(struct request *request, const char *asset, struct error *error)
{
    if (error->kind != ERROR_NOT_FOUND)
        return error;
    error_free(error);
    return reply_page(request, (struct page){ asset, MHD_HTTP_NOT_FOUND, "No such profile",
                                              "It may have been deleted.", NULL });
}

struct error *handle_library_page(struct request *request)
{
    return reply_page(request, (struct page){ "library/index.html", MHD_HTTP_OK, "Profiles",
                                              "The profiles on this server.", NULL });
}

struct error *handle_sign_in_page(struct request *request)
{
    return reply_page(request,
                      (struct page){ "library/sign-in.html",
                                     request->status ? request->status : MHD_HTTP_OK, "Sign in",
                                     "This page needs the server's token.", NULL });
}

/** "./logjob big.log · 3f2a91c · 12.4 s · most in parse_line (23.1%)" */
static char *describe(const json_t *summary)
{
    AUTO(sink_deinit) struct sink text = { 0 };
    if (*summary_text(summary, "command"))
        sink_printf(&text, "%s · ", summary_text(summary, "command"));
    if (*summary_text(summary, "commit"))
        sink_printf(&text, "%.7s · ", summary_text(summary, "commit"));
    AUTO(free) char *amount = summary_amount(summary);
    sink_text(&text, amount);
    const json_t *hottest = json_object_get(summary, "hottest");
    if (hottest)
        sink_printf(&text, " · most in %s (%s)", summary_text(hottest, "name"),
                    format_share(json_number_value(json_object_get(hottest, "share")), 1).text);
    return sink_take_string(&text);
}

struct error *handle_profile_page(struct request *request)
{
    // pprof says only that it is written in Go, and not what it accepts.
    if (slice_starts_with(slice_of(request_header(request, "User-Agent")), "Go-http-client/") &&
        !*request_header(request, "Accept"))
        return handle_pprof(request);
    AUTO(entry_deinit) struct entry entry = { 0 };
    struct error *error = request_entry(request, &entry);
    if (error)
        return reply_missing(request, "profile/index.html", error);
    AUTO(free) char *description = describe(entry.summary);
    AUTO(free) char *meta = mem_format("ui/p/%s/meta", request->captures[0]);
    return reply_page(
        request, (struct page){ "profile/index.html", MHD_HTTP_OK, entry.name, description, meta });
}

static char *describe_side(const struct entry_list *side)
{
    if (side->entries.count > 1)
        return mem_format("%zu runs", side->entries.count);
    return summary_amount(side->entries.at[0].summary);
}

struct error *handle_diff_page(struct request *request)
{
    struct catalogue *catalogue = request->site->store->catalogue;
    AUTO(entry_list_deinit) struct entry_list base = { 0 };
    AUTO(entry_list_deinit) struct entry_list new = { 0 };
    struct error *error = link_entries(catalogue, request->captures[0], &base);
    if (error || (error = link_entries(catalogue, request->captures[1], &new)))
        return reply_missing(request, "diff/index.html", error);
    AUTO(free) char *title = mem_format("%s → %s", base.entries.at[0].name, new.entries.at[0].name);
    AUTO(free) char *before = describe_side(&base);
    AUTO(free) char *after = describe_side(&new);
    AUTO(free) char *description = mem_format("What changed between %s and %s.", before, after);
    AUTO(free) char *meta =
        mem_format("ui/diff/%s/%s/meta", request->captures[0], request->captures[1]);
    return reply_page(request,
                      (struct page){ "diff/index.html", MHD_HTTP_OK, title, description, meta });
}

static struct error *reply_service_page(struct request *request, const char *asset,
                                        const char *description)
{
    AUTO(free) char *name = utf8_mend(slice_of(request->captures[0]));
    worker_pool_warm_up(request->site->workers);
    return reply_page(request, (struct page){ asset, MHD_HTTP_OK, name, description, NULL });
}

struct error *handle_service_page(struct request *request)
{
    return reply_service_page(request, "service/index.html", "The service's cost over time.");
}

struct error *handle_service_diff_page(struct request *request)
{
    return reply_service_page(request, "service/diff.html", "What changed between two ranges.");
}

struct error *handle_asset(struct request *request)
{
    return static_files_reply(request, request->captures[0]);
}
