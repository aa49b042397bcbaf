/* scontrol show hostnames, hostlist and hostlistsorted, which need no cluster. */

#include "base/hostlist.h"
#include "base/text.h"
#include "base/users_text.h"
#include "cli/scontrol/scontrol.h"
#include "cli/view/output.h"

enum {
    MOST_FILE_BYTES = 64 << 20
};

static int expand(struct scontrol *scontrol, const char *text, string_vec *names, struct error *err)
{
    if (scontrol->json)
        return fail(err, ERR_UNSUPPORTED, "host lists have no JSON form");
    return hostlist_expand(&scontrol->arena, text, HOSTLIST_MOST_NAMES, names, err);
}

int show_hostnames(struct scontrol *scontrol, struct words words, struct error *err)
{
    const char *list = words.count ? words.at[0] : getenv("SLURM_JOB_NODELIST");
    if (!list)
        list = getenv("SLURM_NODELIST");
    if (!list)
        return fail(err, ERR_INVALID, "host list is empty: give one, or run this inside a job");
    string_vec names = {0};
    struct buf out = {0};
    int result = expand(scontrol, list, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        text_put_printable(&out, names.at[i]);
        buf_putc(&out, '\n');
        output_when_full(&out);
    }
    output_close(&out);
    vec_free(&names);
    return result;
}

static int read_names(struct scontrol *scontrol, const char *word, string_vec *names,
                      struct error *err)
{
    if (*word != '/')
        return expand(scontrol, word, names, err);
    struct buf file = {0};
    int result = users_text_read(word, MOST_FILE_BYTES, &file, err);
    for (size_t i = 0; i < file.length; i++)
        if (file.data[i] == '\r' || file.data[i] == '\n')
            file.data[i] = ',';
    if (result == 0)
        result = expand(scontrol, buf_text(&file), names, err);
    buf_free(&file);
    return result;
}

static int fold(struct scontrol *scontrol, const char *word, bool sorted, struct error *err)
{
    string_vec names = {0};
    struct buf list = {0}, out = {0};
    int result = read_names(scontrol, word, &names, err);
    if (result == 0) {
        if (sorted)
            hostlist_sort(names.at, names.count);
        hostlist_compress(&list, names.at, names.count);
        text_put_printable(&out, buf_text(&list));
        buf_putc(&out, '\n');
    }
    output_close(&out);
    buf_free(&list);
    vec_free(&names);
    return result;
}

int show_hostlist(struct scontrol *scontrol, struct words words, struct error *err)
{
    return fold(scontrol, words.at[0], false, err);
}

int show_sorted_hostlist(struct scontrol *scontrol, struct words words, struct error *err)
{
    return fold(scontrol, words.at[0], true, err);
}
