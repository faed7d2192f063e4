#include "cli/recording/delivery.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/open.h"
#include "cli/serving/serving.h"
#include "cli/terminal.h"
#include "fireside/base/map.h"
#include "fireside/base/units.h"
#include "watch/sender.h"

enum { DEFAULT_SPOOL_BYTES = 256 << 20, LAST_SENDING_MS = 10000, MAX_URL_BYTES = 4096 };
#define LOSS_REPORT_NS (600 * NS_PER_SECOND)

const struct flag delivery_flags[] = {
    { "server", 0, "URL", "send there; by default FIRESIDE_SERVER, or else your own store" },
    { "cacert", 0, "FILE", "trust this certificate; by default CURL_CA_BUNDLE or SSL_CERT_FILE" },
    { "spool", 0, "DIR", "where windows wait to be sent; by default in $XDG_DATA_HOME" },
    { "max-spool", 0, "SIZE", "past this the oldest waiting windows are dropped (default 256M)" },
    FLAGS_UNDER("The server"),
};

static struct formatted format_clock(int64_t unix_seconds)
{
    struct formatted clock = { "" };
    struct tm local;
    if (localtime_r(&(time_t){ unix_seconds }, &local))
        strftime(clock.text, sizeof clock.text, "%F %T", &local);
    return clock;
}

static const char *windows(int64_t count)
{
    return count == 1 ? "window" : "windows";
}

static void say_away(const struct error *error)
{
    terminal_warn("%s; windows wait in the spool meanwhile", error->message);
}

static void say_back(int64_t sent)
{
    terminal_say("the server takes windows again; sent %s that had waited",
                 format_count(sent).text);
}

static void say_refused(int64_t start, const struct error *error)
{
    terminal_warn("dropped the window of %s: %s", format_clock(start).text, error->message);
}

/** The terminal's signals must not end a child before the last window has passed through it. */
static pid_t fork_apart(void)
{
    pid_t child = fork();
    if (child == 0) {
        setsid();
        signal(SIGPIPE, SIG_IGN);
    }
    return child;
}

static struct error *start_sender(struct delivery *delivery, const struct client *client)
{
    int wake[2], end[2];
    if (pipe2(wake, O_CLOEXEC | O_NONBLOCK) != 0 || pipe2(end, O_CLOEXEC) != 0 ||
        (delivery->sender = fork_apart()) < 0)
        return error_from_errno("cannot start the sender");
    if (delivery->sender == 0) {
        close(wake[1]);
        close(STDOUT_FILENO);
        signal(SIGTERM, SIG_IGN);
        sender_run(
            &(struct sender){ client, delivery->spool, wake[0], say_away, say_back, say_refused });
        _exit(0);
    }
    close(wake[0]);
    close(end[1]);
    delivery->wake_fd = wake[1];
    delivery->sender_end_fd = end[0];
    return NULL;
}

/** The child writes the server's URL or an error's message, and serves if no server was running. */
static struct error *start_local_server(const struct arguments *arguments, const char *page,
                                        struct delivery *delivery)
{
    int answer[2];
    if (pipe2(answer, O_CLOEXEC) != 0 || (delivery->server = fork_apart()) < 0)
        return error_from_errno("cannot start a server");
    if (delivery->server == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        struct error *error = open_page(arguments, page, answer[1]);
        if (error)
            dprintf(answer[1], "!%s", error->message);
        _exit(0);
    }
    close(answer[1]);
    AUTO(close) int fd = answer[0];
    char text[MAX_URL_BYTES] = "";
    if (TEMP_FAILURE_RETRY(read(fd, text, sizeof text - 1)) <= 0 || text[0] == '!')
        return error_new(ERROR_SYSTEM, "%s", text[0] ? text + 1 : "the server did not start");
    delivery->url = mem_strdup(text);
    return NULL;
}

/** Each destination has a folder, so that a window never goes where it was not meant to. */
static struct error *choose_spool(const struct arguments *arguments, struct delivery *delivery)
{
    const char *given = arguments_text(arguments, "spool", NULL);
    AUTO(free) char *root = NULL;
    if (!given || !delivery->url)
        TRY(serving_store_root(arguments, &root));
    struct slice destination = slice_of(delivery->url ?: root);
    AUTO(free) char *beside_store = given ? NULL : mem_format("%s/spool", root);
    delivery->spool = mem_format("%s/%016" PRIx64, given ?: beside_store,
                                 hash_bytes(destination.at, destination.length));
    delivery->max_spool_bytes = DEFAULT_SPOOL_BYTES;
    TRY(arguments_bytes(arguments, "max-spool", &delivery->max_spool_bytes));
    return error_wrap(spool_prepare(delivery->spool), "--spool");
}

struct error *delivery_start(const struct arguments *arguments, const char *page,
                             struct delivery *out)
{
    bool is_local = arguments_has(arguments, "dir") || arguments_has(arguments, "listen");
    if (is_local && arguments_has(arguments, "server"))
        return error_new(ERROR_USAGE, "--dir and --listen are for watching with no --server");
    const char *server = arguments_text(arguments, "server", getenv("FIRESIDE_SERVER"));
    if (!is_local && server && *server)
        TRY(serving_parse_url("server", server, &out->url));
    AUTO(free) char *token = NULL;
    TRY(serving_token(arguments, &token));
    TRY(choose_spool(arguments, out));
    TRY(out->url ? serving_print_link(out->url, page) : start_local_server(arguments, page, out));
    const char *ca_file = arguments_text(arguments, "cacert", client_default_ca_file());
    return start_sender(out, &(struct client){ out->url, token, .ca_file = ca_file });
}

static void report_losses(struct delivery *delivery)
{
    const struct spool_losses *losses = &delivery->losses;
    if (losses->count == 1)
        terminal_warn("dropped the window of %s: %s", format_clock(losses->first).text,
                      delivery->loss_cause);
    else if (losses->count)
        terminal_warn("dropped %s windows, from %s to %s: %s", format_count(losses->count).text,
                      format_clock(losses->first).text, format_clock(losses->last).text,
                      delivery->loss_cause);
    delivery->next_report_ns = losses->count ? clock_now_ns() + LOSS_REPORT_NS : 0;
    delivery->losses = (struct spool_losses){ 0 };
}

void delivery_add(struct delivery *delivery, int64_t start, const char *request, struct slice body)
{
    int64_t lost_before = delivery->losses.count;
    AUTO(error_free) struct error *error = spool_add(delivery->spool, start, request, body);
    if (error)
        spool_losses_add(&delivery->losses, start);
    spool_trim(delivery->spool, delivery->max_spool_bytes, &delivery->losses);
    bool has_lost = delivery->losses.count > lost_before;
    if (has_lost) {
        free(delivery->loss_cause);
        delivery->loss_cause =
            error ? mem_strdup(error->message)
                  : mem_format("the spool is full at %s; raise it with --max-spool",
                               format_bytes((double)delivery->max_spool_bytes).text);
    }
    if (!has_lost || clock_now_ns() >= delivery->next_report_ns)
        report_losses(delivery);
    fd_write_all(delivery->wake_fd, "", 1);
}

static void end_child(pid_t *child, int signal_number)
{
    if (*child > 0) {
        kill(*child, signal_number);
        waitpid(*child, NULL, 0);
    }
    *child = 0;
}

void delivery_finish(struct delivery *delivery, bool lingers)
{
    close(delivery->wake_fd);
    delivery->wake_fd = -1;
    poll(&(struct pollfd){ .fd = delivery->sender_end_fd }, 1, LAST_SENDING_MS);
    end_child(&delivery->sender, SIGKILL);
    report_losses(delivery);
    AUTO(string_list_deinit) string_list files = { 0 };
    error_free(spool_list(delivery->spool, &files));
    if (files.count)
        terminal_warn("%s %s not sent, in %s; the next watch with this server sends them",
                      format_count((int64_t)files.count).text, windows((int64_t)files.count),
                      delivery->spool);
    if (delivery->server <= 0 || waitpid(delivery->server, NULL, WNOHANG) != 0) {
        delivery->server = 0; // It found one that was running.
    } else if (lingers) {
        terminal_say("serving until Ctrl-C; 'fireside serve' brings the link back later");
        while (!serving_ends_within(NS_PER_SECOND))
            continue;
    } else {
        terminal_say("'fireside serve' brings the link back");
    }
}

void delivery_deinit(struct delivery *delivery)
{
    end_child(&delivery->sender, SIGKILL);
    end_child(&delivery->server, SIGTERM);
    close_auto(&delivery->wake_fd);
    close_auto(&delivery->sender_end_fd);
    free(delivery->url);
    free(delivery->spool);
    free(delivery->loss_cause);
}
