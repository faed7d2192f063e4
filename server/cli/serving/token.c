// fireside token: named tokens for a server.
#include <time.h>
#include <unistd.h>

#include "cli/serving/serving.h"
#include "cli/terminal.h"
#include "report/text_table.h"
#include "store/tokens.h"

static const struct flag flags[] = {
    { "role", 0, "upload|write", "for add: whether it can only add profiles, or do everything" },
    { "format", 0, "text|csv|json", "for list; by default text" },
    { 0 },
};

static struct error *add(const struct arguments *arguments, struct catalogue *catalogue)
{
    AUTO(free) char *secret = NULL;
    bool was_in_use;
    TRY(tokens_are_in_use(catalogue, &was_in_use));
    TRY(tokens_add(catalogue, arguments->operands.at[1], arguments_text(arguments, "role", ""),
                   &secret));
    TRY(serving_print_link(secret, ""));
    terminal_say("only its hash is kept, so it cannot be shown again");
    if (!was_in_use)
        terminal_say("from now on, 'fireside serve' on this store always asks for a token");
    return NULL;
}

static void add_row(void *table, const struct token *token)
{
    char created[32];
    time_t seconds = token->created_ms / 1000;
    strftime(created, sizeof created, "%FT%TZ", gmtime_r(&seconds, &(struct tm){ 0 }));
    text_table_cell(table, token->name);
    text_table_cell(table, token->role);
    text_table_cell(table, created);
}

static struct error *list(const struct arguments *arguments, struct catalogue *catalogue)
{
    AUTO(text_table_deinit) struct text_table table = {
        .format = text_format_named(arguments_text(arguments, "format", "text")),
    };
    text_table_column(&table, (struct text_column){ "Name", "name", CELL_WORD, 0 });
    text_table_column(&table, (struct text_column){ "Role", "role", CELL_WORD, 0 });
    text_table_column(&table, (struct text_column){ "Created", "created", CELL_WORD, 0 });
    if (!catalogue_is_old(catalogue))
        TRY(tokens_each(catalogue, add_row, &table));
    AUTO(sink_deinit) struct sink out = sink_to_fd(STDOUT_FILENO);
    text_table_write(&table, &out);
    sink_text(&out, table.format == FORMAT_JSON ? "\n" : "");
    return sink_flush(&out);
}

static struct error *revoke_token(const struct arguments *arguments, struct catalogue *catalogue)
{
    if (catalogue_is_old(catalogue))
        return error_new(ERROR_NOT_FOUND, "this store has no named tokens");
    TRY(tokens_revoke(catalogue, arguments->operands.at[1]));
    terminal_say("revoked '%s', and signed out every browser that used it",
                 arguments->operands.at[1]);
    return NULL;
}

static const struct action {
    const char *name;
    size_t operand_count;
    enum catalogue_mode mode;
    struct error *(*run)(const struct arguments *arguments, struct catalogue *catalogue);
} actions[] = {
    { "add", 2, CATALOGUE_UPGRADE, add },
    { "list", 1, CATALOGUE_AS_IS, list },
    { "revoke", 2, CATALOGUE_AS_IS, revoke_token },
};

static struct error *run_action(const struct arguments *arguments, const struct action *action)
{
    if (arguments_has(arguments, "role") != (action->run == add))
        return error_new(ERROR_USAGE, action->run == add
                                          ? "say what it may do, with --role upload or --role write"
                                          : "--role is for 'token add'");
    TRY(serving_require_one_store(arguments));
    AUTO(store_location_deinit) struct store_location location = { 0 };
    AUTO(backend_deinit) struct backend backend = { 0 };
    location.database = serving_database(arguments); // Tokens need no bucket.
    if (!location.database)
        TRY(serving_store_root(arguments, &location.root));
    AUTO(free) char *path = location.root ? mem_format("%s/" STORE_CATALOGUE, location.root) : NULL;
    bool is_new = path && access(path, F_OK) < 0;
    TRY(backend_open(&location, action->mode, &backend));
    if (is_new)
        terminal_warn("%s held no store, so this is a new one; give the --dir that the server has",
                      location.root);
    return action->run(arguments, backend.blobs.catalogue);
}

static struct error *run_token(const struct arguments *arguments,
                               __attribute__((unused)) int *status)
{
    for (const struct action *action = actions; action < actions + COUNT_OF(actions); action++)
        if (arguments->operands.count == action->operand_count &&
            strcmp(arguments->operands.at[0], action->name) == 0)
            return run_action(arguments, action);
    return error_new(ERROR_USAGE,
                     "token takes 'add NAME --role upload|write', 'list' or 'revoke NAME'");
}

const struct command token_command = {
    .name = "token",
    .summary = "make, list and revoke a server's named tokens",
    .operands = "add NAME | list | revoke NAME",
    .description =
        "Gives each person or job a token of its own, which can be revoked alone. 'add' prints the "
        "token, once. One whose role is upload can add profiles, and cannot list, change or delete "
        "them.\n\n"
        "It works on the store itself, so name the store as its server does. Running servers "
        "follow at once.",
    .examples = "fireside token add ci --role upload --dir /var/lib/fireside\n"
                "fireside token list --database postgresql://fireside@db.example.com/fireside\n"
                "fireside token revoke ci\n",
    .flags = { flags, store_flags, shared_store_flags },
    .run = run_token,
};
