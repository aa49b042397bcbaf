/* `berth token`: makes, lists and revokes the tokens of the web interface. */
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/own_command.h"
#include "cli/view/output.h"
#include "view/json.h"

#define TOKEN_PREFIX "berth_" /* so that a scanner of secrets can tell one */

enum {
    SECRET_BYTES = 32,
    DEFAULT_LIFETIME = DAY,
};

struct options {
    struct own_command own;
    const char *lifetime, *name, *user;
    bool all;
};

#define IN(member) offsetof(struct options, member)

static const struct flag flags[] = {
    {"lifetime", 't', FLAG_TEXT, IN(lifetime), "TIME", "How long it lasts, as for --time (1-0)",
     NULL},
    {"name", 0, FLAG_TEXT, IN(name), "TEXT", "What it is for, to be shown in the list", NULL},
    {"user", 'u', FLAG_TEXT, IN(user), "NAME", "For administrators: list or revoke another's",
     NULL},
    {"all", 0, FLAG_ON, IN(all), .help = "Revoke all of the user's"},
    OWN_COMMAND_FLAGS,
};

static const struct command_line command_line = {
    "[list | revoke ID...] [OPTION...]",
    "Print a new token for the web interface. Whoever has it may do all that you may.", flags,
    ARRAY_LEN(flags), NULL};

static json_t *token_to_json(const Token *token)
{
    return JSON_MEMBERS({"id", json_text(token->id)}, {"user", json_text(token->user)},
                        {"name", json_text(token->name)}, {"created", json_integer(token->created)},
                        {"expires", json_integer(token->expires)});
}

static const char *draw_secret(struct arena *arena, struct error *err)
{
    uint8_t random[SECRET_BYTES];
    if (getrandom(random, sizeof random, 0) != sizeof random) {
        error_set_errno(err, "cannot get random bytes");
        return NULL;
    }
    struct buf secret = {0};
    buf_puts(&secret, TOKEN_PREFIX);
    text_put_hex(&secret, random, sizeof random);
    return arena_take(arena, &secret);
}

static int issue(const struct options *options, struct client *client, struct arena *arena,
                 struct error *err)
{
    if (options->user || options->all)
        return fail(err, ERR_INVALID,
                    "a token is always your own: --user and --all are for `list` and `revoke`");
    IssueToken asked = ISSUE_TOKEN__INIT;
    asked.lifetime = DEFAULT_LIFETIME;
    if (options->lifetime && duration_parse(options->lifetime, &asked.lifetime, err) < 0)
        return fail_within(err, "--lifetime");
    const char *secret = draw_secret(arena, err);
    if (!secret)
        return -1;
    char *here = getcwd(NULL, 0);
    asked.work_dir = arena_strdup(arena, here ? here : "/");
    free(here);
    asked.secret = (ProtobufCBinaryData){strlen(secret), (uint8_t *)secret};
    asked.name = options->name ? options->name : "";

    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_ISSUE_TOKEN;
    request.issue_token = &asked;
    const Reply *reply = client_call(client, &request, arena, err);
    if (!reply)
        return -1;
    if (!reply->n_tokens)
        return fail(err, ERR_UNSUPPORTED, "the controller's answer has no token in it");
    if (!options->own.json)
        return puts(secret) < 0;
    json_t *token = token_to_json(reply->tokens[0]);
    json_object_set_new(token, "token", json_text(secret));
    json_print(token);
    return 0;
}

static void print_table(const Reply *reply)
{
    struct buf out = {0};
    buf_printf(&out, "%-12s %-10s %-19s %-19s %s\n", "ID", "USER", "CREATED", "EXPIRES", "NAME");
    for (size_t i = 0; i < reply->n_tokens; i++) {
        const Token *token = reply->tokens[i];
        buf_printf(&out, "%-12s %-10s ", token->id, token->user);
        moment_format(&out, token->created);
        buf_putc(&out, ' ');
        moment_format(&out, token->expires);
        buf_putc(&out, ' ');
        text_put_printable(&out, token->name);
        buf_putc(&out, '\n');
    }
    output_close(&out);
}

static int list_or_revoke(const struct options *options, const string_vec *words,
                          struct client *client, struct arena *arena, struct error *err)
{
    bool revokes = text_equal(words->at[0], "revoke");
    if (!revokes && !text_equal(words->at[0], "list"))
        return fail(err, ERR_INVALID, "'%.20s' is neither `list` nor `revoke`", words->at[0]);
    if (options->lifetime || options->name)
        return fail(err, ERR_INVALID, "--lifetime and --name are for a new token");
    if (revokes && options->all == (words->count > 1))
        return fail(err, ERR_INVALID, "give either ids from `berth token list`, or --all");
    TokenFilter filter = TOKEN_FILTER__INIT;
    filter.user = options->user ? options->user : "";
    filter.ids = words->at + 1;
    filter.n_ids = words->count - 1;

    Request request = REQUEST__INIT;
    request.body_case = revokes ? REQUEST__BODY_REVOKE_TOKENS : REQUEST__BODY_LIST_TOKENS;
    request.list_tokens = &filter; /* the bodies share their place */
    const Reply *reply = client_call(client, &request, arena, err);
    if (!reply)
        return -1;
    if (options->own.json) {
        json_t *tokens = json_array();
        for (size_t i = 0; i < reply->n_tokens; i++)
            json_array_append_new(tokens, token_to_json(reply->tokens[i]));
        json_print(JSON_MEMBERS({"tokens", tokens}));
    } else if (revokes) {
        printf("Revoked %zu token%s.\n", reply->n_tokens, reply->n_tokens == 1 ? "" : "s");
    } else {
        print_table(reply);
    }
    return 0;
}

static int run(struct own_command *command, struct error *err)
{
    const struct options *options = CONTAINER_OF(command, struct options, own);
    if (command->words.count)
        return list_or_revoke(options, &command->words, &command->client, &command->arena, err);
    return issue(options, &command->client, &command->arena, err);
}

int token_main(int argc, char **argv)
{
    struct options options = {0};
    cli_name = "berth token";
    return own_command_run(&command_line, argc, argv, &options.own, run);
}
