/* berth-pmi: lets the ranks of an MPI program find each other. A shepherd starts one as the job's
 * user, for a step that asks, so that nothing a rank says is read with more rights than its own. */
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "base/flags.h"
#include "pmi/post.h"
#include "wire/frame.h"

enum {
    WALK_DESCRIPTORS = 16
};

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *walk)
{
    remove(path);
    return 0;
}

static int serve(struct post *post, struct error *err)
{
    if (post_join(post, err) < 0)
        return -1;
    return post->charge->kind == MPI__PMIX ? serve_pmix(post, err) : serve_sockets(post, err);
}

static const PmiCharge *read_charge(struct arena *arena)
{
    struct buf read_ahead = {0};
    struct error ignored;
    const PmiCharge *charge =
        frame_receive(STDIN_FILENO, &read_ahead, 0, arena, &pmi_charge__descriptor, &ignored);
    buf_free(&read_ahead);
    return charge;
}

/* A charge with no tasks is to clear up after an earlier berth-pmi that was killed. */
int main(int argc, char **argv)
{
    static struct post post;
    bool has_title = argc == 2 && argv[1][0] != '-';
    const PmiCharge *charge = post.charge = has_title ? read_charge(&post.arena) : NULL;
    if (!charge || charge->n_task_fds != (charge->node ? charge->node->n_ranks : 0))
        return flags_turn_away("berth-pmi", "berth-shepherd",
                               "Lets one node's MPI ranks find the others.", argc, argv);
    struct error err;
    if (charge->n_task_fds && serve(&post, &err) < 0)
        post_refuse(&post, err.message);
    if (*charge->directory)
        nftw(charge->directory, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return 0;
}
