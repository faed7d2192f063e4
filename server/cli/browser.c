#include "cli/browser.h"

#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "fireside/base/old_glibc.h"
#include "fireside/base/vec.h"
#include "http/listener.h"

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

bool browser_is_at_hand(void)
{
    return *setting("BROWSER") || *setting("DISPLAY") || *setting("WAYLAND_DISPLAY");
}

/** BROWSER is a list of commands between colons, in which %s stands for the link. */
static void make_command(const char *link, string_list *argv)
{
    struct slice commands = slice_of(setting("BROWSER"));
    struct slice command = slice_take_until(&commands, ':');
    AUTO(free) char *whole = mem_strndup(command.at, command.length);
    if (strchr(whole, '/') && access(whole, X_OK) == 0)
        vec_push(argv, TAKE(whole));
    for (struct slice word; whole && (word = slice_take_word(&command)).length;)
        if (!slice_find(word, "%s"))
            vec_push(argv, mem_strndup(word.at, word.length));
    if (!argv->count)
        vec_push(argv, mem_strdup("xdg-open"));
    vec_push(argv, mem_strdup(link));
    vec_push(argv, NULL);
}

// The browser gets a session of its own, so that the Ctrl-C which ends the server spares it.
void browser_start(const char *link)
{
    AUTO(string_list_deinit) string_list argv = { 0 };
    make_command(link, &argv);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawnp(&(pid_t){ 0 }, argv.at[0], &files, &attributes, argv.at, environ);
    if (failure)
        terminal_say("cannot start %s (%s); open the link in a browser", argv.at[0],
                     strerror(failure));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
}

void browser_suggest_tunnel(const char *link)
{
    struct slice authority = url_authority(link);
    const char *colon = slice_find_last(authority, ":");
    char machine[HOST_NAME_MAX + 1] = "";
    if (!colon || !host_is_loopback(authority_host(authority)) ||
        gethostname(machine, sizeof machine - 1) < 0)
        return;
    const struct passwd *user = getpwuid(geteuid());
    terminal_say("there is no display here; run this where your browser is, then open the link:");
    terminal_line("    ssh -L %.*s:%.*s -N %s%s%s",
                  SLICE_ARGS(slice_between(colon + 1, slice_end(authority))), SLICE_ARGS(authority),
                  user ? user->pw_name : "", user ? "@" : "", machine);
}
