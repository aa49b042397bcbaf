#include "base/flags.h"

#include <getopt.h>
#include <stdio.h>

#include "base/text.h"
#include "base/version.h"

enum {
    HELP_MARGIN = 32,
    /* What getopt_long() returns for options that have no letter. */
    CODE_HELP = 256,
    CODE_USAGE,
    CODE_FIRST_FLAG,
};

struct parser {
    const struct speaker *speaker;
    char *values;
    struct arena *arena;
    struct buf letters;
    VEC(struct option) options;
    VEC(size_t) given; /* the offsets of the values that have been set */
};

static bool is_optional(const struct flag *flag)
{
    return flag->kind == FLAG_OPTIONAL || flag->kind == FLAG_ATTACHED;
}

static PRINTF(2, 3) void complain(const struct speaker *speaker, const char *format, ...)
{
    struct buf text = {0};
    va_list args;
    va_start(args, format);
    text_put_message(&text, format, args);
    va_end(args);
    fprintf(stderr, "%s: error: %s", speaker->name, buf_text(&text));
    buf_free(&text);
}

static void put_help_line(struct buf *out, const struct flag *flag)
{
    size_t start = out->length;
    if (flag->letter)
        buf_printf(out, "  -%c, --%s", flag->letter, flag->name);
    else
        buf_printf(out, "      --%s", flag->name);
    if (flag->argument)
        buf_printf(out, is_optional(flag) ? "[=%s]" : "=%s", flag->argument);
    size_t used = out->length - start;
    buf_fill(out, ' ', used + 2 < HELP_MARGIN ? HELP_MARGIN - used : 2);
    buf_puts(out, flag->help);
    if (flag->variable)
        buf_printf(out, " [$%s]", flag->variable);
    buf_putc(out, '\n');
}

void flags_describe(const struct speaker *speaker)
{
    const struct command_line *line = speaker->line;
    struct buf out = {0};
    buf_printf(&out, "Usage: %s %s\n%s\n\n", speaker->name, line->synopsis, line->purpose);
    for (size_t i = 0; i < line->flag_count; i++)
        if (line->flags[i].help && line->flags[i].kind != FLAG_REFUSED)
            put_help_line(&out, &line->flags[i]);
    put_help_line(&out, &(struct flag){"version", 'V', .help = "Print the version"});
    put_help_line(&out, &(struct flag){"help", .help = "Print this text"});
    for (size_t i = 0, refused = 0; i < line->flag_count; i++) {
        if (line->flags[i].help && line->flags[i].kind == FLAG_REFUSED) {
            buf_puts(&out, refused++ ? "" : "\nRefused:\n");
            put_help_line(&out, &line->flags[i]);
        }
    }
    fputs(buf_text(&out), stdout);
    buf_free(&out);
    if (line->print_more_help)
        line->print_more_help();
}

static void describe_to_getopt(struct parser *parser)
{
    /* With '-', operands come back in their place, whatever POSIXLY_CORRECT says. */
    buf_puts(&parser->letters, "-V");
    vec_push(&parser->options, (struct option){"version", no_argument, NULL, 'V'});
    vec_push(&parser->options, (struct option){"help", no_argument, NULL, CODE_HELP});
    vec_push(&parser->options, (struct option){"usage", no_argument, NULL, CODE_USAGE});
    int code = 0;
    for (size_t i = 0; i < parser->speaker->line->flag_count; i++) {
        const struct flag *flag = &parser->speaker->line->flags[i];
        int takes = is_optional(flag) ? optional_argument : flag->argument != NULL;
        /* Spellings of one option share a code, so that their common prefix is not ambiguous. */
        if (flag->help)
            code = flag->letter ? flag->letter : CODE_FIRST_FLAG + (int)i;
        vec_push(&parser->options, (struct option){flag->name, takes, NULL, code});
        if (flag->letter) {
            buf_putc(&parser->letters, flag->letter);
            buf_fill(&parser->letters, ':', (size_t)takes);
        }
    }
    if (!strchr(buf_text(&parser->letters), 'h'))
        buf_putc(&parser->letters, 'h');
    vec_push(&parser->options, (struct option){0});
}

static const struct flag *find_flag(const struct command_line *line, int code)
{
    for (size_t i = 0; i < line->flag_count; i++)
        if (line->flags[i].letter == code || CODE_FIRST_FLAG + (int)i == code)
            return &line->flags[i];
    return NULL;
}

static void store(struct parser *parser, const struct flag *flag, const char *value)
{
    void *place = parser->values + flag->offset;
    const char **text = place;
    vec_push(&parser->given, flag->offset);
    if (flag->kind == FLAG_ON || flag->kind == FLAG_SWITCH || flag->kind == FLAG_OFF)
        *(bool *)place = flag->kind != FLAG_OFF;
    else if (flag->kind != FLAG_TEXT && flag->kind != FLAG_ATTACHED && *text && **text)
        *text = arena_printf(parser->arena, "%s,%s", *text, value);
    else
        *text = value;
}

static void read_environment(struct parser *parser)
{
    for (size_t i = 0; i < parser->speaker->line->flag_count; i++) {
        const struct flag *flag = &parser->speaker->line->flags[i];
        const char *value = flag->variable ? getenv(flag->variable) : NULL;
        bool wanted = value && *value && !(flag->kind == FLAG_SWITCH && strchr("0nNfF", *value));
        vec_each (offset, &parser->given)
            wanted &= *offset != flag->offset;
        if (wanted)
            store(parser, flag, value);
    }
}

/* The value of an optional argument may also be the next word: `squeue -j 7`. */
static const char *take_value(const struct flag *flag, int argc, char **argv)
{
    if (optarg)
        return optarg;
    if (flag->kind == FLAG_OPTIONAL && optind < argc && argv[optind][0] != '-')
        return argv[optind++];
    return "";
}

static enum flags_outcome answer(const struct speaker *speaker, int code)
{
    if (code == '?') {
        fprintf(stderr, "Try \"%s --help\" for more information\n", speaker->name);
        return FLAGS_WRONG;
    }
    if (code == 'V' && speaker->version)
        puts(speaker->version);
    else if (code == 'V')
        printf("%s " BERTH_VERSION "\n", speaker->name);
    else if (code == CODE_USAGE)
        printf("Usage: %s %s\n", speaker->name, speaker->line->synopsis);
    else
        flags_describe(speaker);
    return FLAGS_ANSWERED;
}

/* getopt_long() quotes a wrong option as it was typed, so its message is caught and escaped. */
static int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    char *message = NULL;
    size_t length = 0;
    FILE *real = stderr, *caught = open_memstream(&message, &length);
    if (!caught)
        abort(); /* out of memory */
    stderr = caught;
    int code = getopt_long(argc, argv, letters, options, NULL);
    stderr = real;
    fclose(caught);
    if (length) {
        struct buf line = {0};
        text_put_printable(&line, text_trim(message));
        fprintf(stderr, "%s\n", buf_text(&line));
        buf_free(&line);
    }
    free(message);
    return code;
}

static enum flags_outcome read_words(struct parser *parser, int argc, char **argv,
                                     string_vec *operands)
{
    const char *letters = buf_text(&parser->letters);
    optind = 0;
    for (int code; (code = next_option(argc, argv, letters, parser->options.at)) != -1;) {
        const struct flag *flag = find_flag(parser->speaker->line, code);
        if (code == 1) {
            vec_push(operands, optarg);
        } else if (!flag) {
            return answer(parser->speaker, code);
        } else if (flag->kind == FLAG_REFUSED) {
            complain(parser->speaker, "--%s is not supported: %s", flag->name, flag->help);
            return FLAGS_WRONG;
        } else if (flag->kind != FLAG_IMPLIED) {
            store(parser, flag, take_value(flag, argc, argv));
        }
    }
    while (optind < argc)
        vec_push(operands, argv[optind++]);
    read_environment(parser);
    return FLAGS_READ;
}

enum flags_outcome flags_parse(const struct speaker *speaker, int argc, char **argv, void *values,
                               struct arena *arena, string_vec *operands)
{
    struct parser parser = {.speaker = speaker, .values = values, .arena = arena};
    string_vec unwanted = {0};
    describe_to_getopt(&parser);
    char *own_name = argv[0];
    argv[0] = (char *)speaker->name; /* for getopt's own messages */
    enum flags_outcome outcome = read_words(&parser, argc, argv, operands ? operands : &unwanted);
    argv[0] = own_name;
    if (outcome == FLAGS_READ && unwanted.count) {
        complain(speaker, "Unrecognized option: %s", unwanted.at[0]);
        outcome = answer(speaker, '?');
    }
    vec_free(&unwanted);
    vec_free(&parser.options);
    vec_free(&parser.given);
    buf_free(&parser.letters);
    return outcome;
}

void flags_parse_or_exit(const struct speaker *speaker, int argc, char **argv, void *values)
{
    enum flags_outcome outcome = flags_parse(speaker, argc, argv, values, NULL, NULL);
    if (outcome != FLAGS_READ)
        exit(outcome == FLAGS_ANSWERED ? EXIT_SUCCESS : 2);
}

int flags_turn_away(const char *name, const char *starter, const char *purpose, int argc,
                    char **argv)
{
    if (argc == 2 && text_is_among(argv[1], (const char *[]){"--help", "--version"}, 2)) {
        char *text = xasprintf("%s Only %s starts this program.", purpose, starter);
        struct command_line line = {.synopsis = "--help|--version", .purpose = text};
        answer(&(struct speaker){name, NULL, &line},
               text_equal(argv[1], "--help") ? CODE_HELP : 'V');
        free(text);
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "%s: only %s starts this program\n", name, starter);
    return 2;
}
