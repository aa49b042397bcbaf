/* What must hold of every row. */
#include "options/table.h"
#include "parse.h"

TEST(no_name_or_letter_has_two_meanings_in_one_command)
{
    struct error err;
    option_each (option, section) {
        for (enum option_command command = FOR_SBATCH; command <= FOR_SRUN; command++) {
            if (!(option->commands & command))
                continue;
            assert_ptr_equal(option_find(command, option->name, &err), option);
            if (option->letter)
                assert_ptr_equal(option_find_letter(command, option->letter, &err), option);
        }
    }
}

TEST(help_lists_each_option_and_fits_a_terminal)
{
    for (enum option_command command = FOR_SBATCH; command <= FOR_SRUN; command++) {
        struct buf help = {0};
        options_help(command, &help);
        option_each (option, section)
            if (option->commands & command)
                assert_contains(buf_text(&help), option->help);
        for (const char *line = buf_text(&help); *line; line = strchr(line, '\n') + 1)
            if (strcspn(line, "\n") > 80)
                fail_msg("too long: %.*s", (int)strcspn(line, "\n"), line);
        buf_free(&help);
    }
}

TEST(an_option_that_is_not_honoured_is_named)
{
    option_each (option, section) {
        assert_int_equal(option->parse == NULL, section->support >= WARNED);
        if (option->parse)
            continue;
        bool of_srun = option->commands & FOR_SRUN;
        char *line = xasprintf("--%s%s x", option->name, option->argument ? "=1" : "");
        const char *said;
        if (section->support == REFUSED)
            said = of_srun ? srun_refusal(line) : sbatch_refusal(line, "#!/bin/sh\n");
        else
            said = (srun(line), warnings());
        assert_contains(said, option->name);
        assert_contains(said, option->help);
        free(line);
    }
}

/* Run under the sanitizers, this is what finds a parser that trusts its input. */
TEST(every_parser_takes_odd_values_or_says_why_not)
{
    const char *odd[] = {
        "",           "-",        ":",    ",",  "=",   "@",  "*",
        "[",          "%",        "0",    "-1", "1-",  "1:", "a:",
        "::",         "1@",       "\xff", "\"", "1e9", "B:", "99999999999999999999999",
        "4294967296", "0.0000001"};
    option_each (option, section) {
        for (size_t i = 0; option->parse && option->argument && i < ARRAY_LEN(odd); i++) {
            struct arena arena = {0};
            struct options options = {.arena = &arena, .environment = (char *[]){NULL}};
            char *words[] = {"", arena_printf(&arena, "--%s=%s", option->name, odd[i]), "x"};
            struct error err = {0};
            bool of_srun = option->commands & FOR_SRUN;
            if ((of_srun ? options_parse_srun : options_parse_sbatch)(&options, 3, words, &err) < 0)
                assert_contains(err.message, option->name);
            options_free(&options);
            arena_free(&arena);
        }
    }
}
