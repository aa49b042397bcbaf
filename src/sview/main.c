/* sview: its command line, and the loop that waits for keys, news and commands. */
#include <curses.h>
#include <poll.h>
#include <pwd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/flags.h"
#include "base/text.h"
#include "base/version.h"
#include "sview/sview.h"

enum {
    TICK_MS = 1000,
    MOST_INTERVAL_S = MINUTE,
};

struct wishes {
    const char *interval, *cluster;
    bool all, me;
};

#define VALUE(member, argument) FLAG_TEXT, offsetof(struct wishes, member), argument
#define ON(member) FLAG_ON, offsetof(struct wishes, member), NULL

static const struct flag flags[] = {
    {"all", 'a', ON(all), "Also hidden partitions, and their jobs", NULL},
    {"iterate", 'i', VALUE(interval, "SECONDS"), "Ask for changes this often, from 1 to 60 (1)",
     NULL},
    {"clusters", 'M', VALUE(cluster, "NAME"), "Must be this cluster", "SLURM_CLUSTERS"},
    {"me", 0, ON(me), "Begin with only what is yours", NULL},
};

static const struct command_line command_line = {
    .synopsis = "[OPTION...] [jobs|nodes|partitions|teams]",
    .purpose = "A live view of the cluster, in this terminal. Press ? in it for the keys.",
    .flags = flags,
    .flag_count = ARRAY_LEN(flags),
};

static const struct speaker speaker = {"sview", SLURM_VERSION_LINE, &command_line};

static int choose_tab(struct sview *sview, const char *name, struct error *err)
{
    for (int i = 0; i < TAB_COUNT; i++) {
        sview->table = &sview->tables[i];
        if (strncasecmp(sview->table->tab->title, name, strlen(name)) == 0)
            return 0;
    }
    return fail(err, ERR_INVALID, "'%s' is not jobs, nodes, partitions or teams", name);
}

/* Exits once it has answered, or has explained a mistake. */
static int read_options(struct sview *sview, int argc, char **argv, struct error *err)
{
    struct wishes wishes = {.interval = "1"};
    string_vec tabs = {0};
    enum flags_outcome outcome = flags_parse(&speaker, argc, argv, &wishes, NULL, &tabs);
    const char *tab = !tabs.count ? "jobs" : tabs.count == 1 ? tabs.at[0] : NULL;
    vec_free(&tabs);
    if (outcome != FLAGS_READ)
        exit(outcome == FLAGS_WRONG);

    uint64_t pause;
    if (!text_to_number(wishes.interval, MOST_INTERVAL_S, &pause) || !pause)
        return fail(err, ERR_INVALID, "--iterate takes 1 to 60 seconds, not '%s'", wishes.interval);
    sview->watcher.interval_ms = (int)pause * 1000;
    sview->watcher.shows_hidden = wishes.all;
    sview->watcher.cluster = wishes.cluster ? wishes.cluster : "";
    sview->only_mine = wishes.me;
    if (wishes.cluster)
        setenv("SLURM_CLUSTERS", wishes.cluster, true); /* for the commands too */
    if (!tab)
        return fail(err, ERR_INVALID, "name one tab at most: see sview --help");
    return choose_tab(sview, tab, err);
}

static void take_news(struct sview *sview)
{
    struct news news;
    watcher_collect(&sview->watcher, &news);
    sview->is_stale |= news.lists_all || news.jobs.count || news.site.reply || news.teams.holders;
    picture_update(&sview->picture, &news);
}

static int descriptor_of(const struct command *command)
{
    return command->pid ? command->fd : -1;
}

static void run(struct sview *sview)
{
    while (!sview->is_done) {
        screen_draw(sview);
        struct pollfd ready[] = {
            {STDIN_FILENO, POLLIN, 0},
            {sview->watcher.bell, POLLIN, 0},
            {descriptor_of(&sview->page.command), POLLIN, 0},
            {descriptor_of(&sview->action.command), POLLIN, 0},
        };
        poll(ready, ARRAY_LEN(ready), TICK_MS);
        sview->is_done = ready[0].revents & (POLLHUP | POLLERR | POLLNVAL);
        if (ready[2].revents)
            page_read(&sview->page);
        if (ready[3].revents)
            action_read(sview);
        /* Keys come before news: they were meant for the rows that are on the screen. */
        wint_t key;
        for (int kind; !sview->is_done && (kind = get_wch(&key)) != ERR;)
            keys_press(sview, key, kind == KEY_CODE_YES);
        if (ready[1].revents)
            take_news(sview);
    }
}

static int start(struct sview *sview, int argc, char **argv, struct error *err)
{
    if (read_options(sview, argc, argv, err) < 0)
        return -1;
    sview->picture.uid = getuid();
    const struct passwd *user = getpwuid(sview->picture.uid);
    sview->picture.user = user ? xstrdup(user->pw_name) : xasprintf("%u", sview->picture.uid);
    sview->started_ms = clock_steady_ms();
    if (terminal_open(err) < 0)
        return -1;
    int result = watcher_start(&sview->watcher, err);
    if (result == 0)
        run(sview);
    page_close(&sview->page);
    terminal_close();
    return result;
}

int main(int argc, char **argv)
{
    /* It outlives main(), as the watcher's thread does. */
    static struct sview sview = {
        .tables = {{.tab = &jobs_tab},
                   {.tab = &nodes_tab},
                   {.tab = &partitions_tab},
                   {.tab = &teams_tab}},
        .is_stale = true,
    };
    struct error err;
    if (start(&sview, argc, argv, &err) >= 0)
        return 0;
    struct buf line = {0};
    text_put_printable(&line, err.message);
    fprintf(stderr, "sview: error: %s\n", buf_text(&line));
    buf_free(&line);
    return 1;
}
