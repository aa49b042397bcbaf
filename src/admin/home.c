#include "admin/home.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "client/client.h"

#define STARTED_WITH "started-with"

struct home home_find(const char *dir)
{
    char *fallback = client_default_cluster_dir();
    struct home home = {.path = path_absolute(dir ? dir : fallback), .is_default = !dir};
    free(fallback);
    return home;
}

static int refuse_foreign(const char *path, struct error *err)
{
    return fail(err, ERR_DENIED,
                "%s belongs to another user: choose a directory of your own with "
                "--dir",
                path);
}

static int make_directory(const char *path, mode_t mode, struct error *err)
{
    struct stat status;
    if (directory_create(path, mode, err) < 0)
        return -1;
    if (lstat(path, &status) < 0)
        return fail_errno(err, "cannot open %s", path);
    if (status.st_uid != geteuid())
        return refuse_foreign(path, err);
    return chmod(path, mode) < 0 ? fail_errno(err, "cannot set the mode of %s", path) : 0;
}

int home_check_owner(const struct home *home, struct error *err)
{
    struct stat status;
    if (stat(home->path, &status) < 0)
        return fail_errno(err, "cannot open %s", home->path);
    return status.st_uid == geteuid() || status.st_uid == 0 ? 0 : refuse_foreign(home->path, err);
}

int home_create(const struct home *home, struct error *err)
{
    mode_t reachable = geteuid() == 0 ? 0755 : 0700;
    if (directory_create(home->path, reachable, err) < 0 || home_check_owner(home, err) < 0)
        return -1;

    const struct {
        const char *name;
        mode_t mode;
    } parts[] = {
        {"keys", 0700},     {"state", 0700},      {"log", 0700},
        {"run", reachable}, {"nodes", reachable}, {"login", 0700},
    };
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        if (make_directory(path_join(home->path, parts[i].name), parts[i].mode, err) < 0)
            return -1;
    return 0;
}

int home_lock(const struct home *home, struct error *err)
{
    /* A directory that nobody else can open, so that nobody else can hold it. */
    int fd = open(path_join(home->path, "keys"), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        return fail_errno(err, "cannot lock the cluster in %s", home->path);
    return 0;
}

/* The file is "emulate=0\nconf=PATH\n", after a line "hooks" if so. The path is last, so it may
 * hold anything. */
int home_recall(struct home *home, struct error *err)
{
    const char *path = path_join(home->path, STARTED_WITH);
    struct buf text = {0};
    if (file_read(path, 1 << 16, &text, err) < 0) {
        buf_free(&text);
        return err->code == ERR_NOT_FOUND ? 0 : -1;
    }
    const char *at = arena_strdup(&memory, buf_text(&text));
    buf_free(&text);

    home->hooks = scan_word_nocase(&at, "hooks\n");
    uint64_t emulate;
    if (!scan_word_nocase(&at, "emulate=") || !scan_number(&at, &emulate) ||
        !scan_word_nocase(&at, "\nconf=") || *at != '/')
        return fail(err, ERR_INVALID, "%s is damaged: delete it, and give --conf again", path);
    home->emulate = emulate;
    home->conf = arena_strndup(&memory, at, strlen(at) - (at[strlen(at) - 1] == '\n'));
    return 0;
}

int home_remember(const struct home *home, struct error *err)
{
    const char *text = arena_printf(&memory, "%semulate=%d\nconf=%s\n",
                                    home->hooks ? "hooks\n" : "", home->emulate, home->conf);
    return file_replace(path_join(home->path, STARTED_WITH), text, strlen(text), 0644, err);
}

const char *home_command(const struct home *home, const char *command)
{
    if (home->is_default)
        return arena_printf(&memory, "berth %s", command);
    return arena_printf(&memory, "berth %s --dir %s", command, shell_quote(home->path));
}
