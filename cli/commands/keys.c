#include "schemas/wire/keys.h"
#include "base/memory.h"
#include "cli/arguments.h"
#include "cli/table.h"
#include "cli/terminal.h"

#include <string.h>

struct key_options {
    const char *out;
    enum key_role role;
    bool wants_json;
};

static int list_keys(bool wants_json, struct error *err)
{
    struct column columns[] = {
        {"NAME", "name", 0}, {"ROLE", "role", 0}, {"PUBLIC KEY", "public", 0}, {0}};
    json_auto_t *allowed = keys_allowed(err);
    if (!allowed)
        return -1;
    json_auto_t *rows = json_array();
    json_each_key (name, allowed) {
        json_t *entry = json_object_get(allowed, name);
        json_array_append_new(rows, json_pack("{s:s,s:s,s:s}", "name", name, "role",
                                              json_get_text(entry, "role"), "public",
                                              json_get_text(entry, "public")));
    }
    SCOPED(buffer_free) struct buffer text = {0};
    table_add(&text, columns, rows, true);
    if (wants_json)
        terminal_print_json(rows);
    else
        terminal_print(stdout, "%s", buffer_text(&text));
    return 0;
}

static int add_key(const char *name, const struct key_options *options, struct error *err)
{
    SCOPED_FREE char *path = options->out ? mem_strdup(options->out) : mem_printf("%s.key", name);
    int status = keys_add(name, options->role, path, err);
    if (status == 0)
        terminal_print(
            stdout,
            "Wrote %s, a %s's key. Hand it over in private; it is used with --key or DROVER_KEY.\n",
            path, role_name(options->role));
    return status;
}

static int run_subcommand(int count, char **words, const struct key_options *options,
                          struct error *err)
{
    if (count == 0 || (count == 1 && strcmp(words[0], "list") == 0))
        return list_keys(options->wants_json, err);
    if (count == 2 && strcmp(words[0], "add") == 0)
        return add_key(words[1], options, err);
    if (count != 2 || strcmp(words[0], "revoke") != 0)
        return fail(err, FAULT_INPUT,
                    "keys takes list, add NAME or revoke NAME; see 'drover keys --help'");
    if (keys_revoke(words[1], err))
        return -1;
    terminal_print(stdout, "The key '%s' is revoked.\n", words[1]);
    return 0;
}

static int run_keys(int argc, char **argv, struct error *err)
{
    struct key_options options = {0};
    const char *role = "worker";
    if (parse_options(argc, argv, err, OPTION("role", .text = &role),
                      OPTION("out", .text = &options.out),
                      OPTION("json", .flag = &options.wants_json)))
        return -1;
    options.role = role_from_name(role);
    if (options.role == ROLE_NONE)
        return fail(err, FAULT_INPUT, "--role is '%s'; make it worker or user", role);
    return run_subcommand(argc - optind, argv + optind, &options, err) ? -1 : STATUS_DONE;
}

const struct command KEYS_COMMAND = {
    "keys", "list, add and revoke the keys that a coordinator admits",
    "usage: drover keys [list] [--json]\n"
    "       drover keys add NAME [--role worker|user] [--out FILE]\n"
    "       drover keys revoke NAME\n\n"
    "Run it as the coordinator's owner, on its host. A change holds at once, for peers that are\n"
    "connected too. Keys are kept in DROVER_KEYS, or else in ~/.config/drover.\n\n"
    "  --role ROLE  a worker (default) only takes jobs; a user also submits, watches and cancels\n"
    "  --out FILE   where the new key goes (default: NAME.key)\n"
    "\nexample: drover keys add node7\n",
    run_keys};
