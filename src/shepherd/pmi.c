#include "shepherd/pmi.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shepherd/containment.h"
#include "shepherd/shepherd.h"
#include "wire/endpoints.h"

enum {
    CHUNK_BYTES = 64 << 10,
    GRACE_MS = 5000,
};

/* ---- Starting ---- */

static int launch(struct shepherd *shepherd, const PmiCharge *charge, struct error *err)
{
    pid_t pid = containment_fork();
    if (pid < 0)
        return fail_errno(err, "cannot start berth-pmi");
    if (pid == 0)
        pmi_run(&shepherd->step, &shepherd->user, charge);
    shepherd->pmi.pid = pid;
    shepherd->has_children = true;
    return 0;
}

static int make_pair(int *ours, int32_t *theirs, struct error *err)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return fail_errno(err, "cannot make the sockets of berth-pmi");
    *ours = pair[0];
    *theirs = pair[1];
    return 0;
}

/* It holds shared memory. The mark is random, and this shepherd's alone. */
static const char *name_directory(const struct step *step, struct arena *arena)
{
    const StepKey *key = step->launch->key;
    return arena_printf(arena, "%s/berth-pmix.%u.%u.%s",
                        access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp", key->job, key->step,
                        step->mark + strcspn(step->mark, "=") + 1);
}

/* After a failure the step ends, and the shepherd with it, so no descriptor is worth closing. */
int pmi_start(struct shepherd *shepherd, struct error *err)
{
    const struct step *step = &shepherd->step;
    struct pmi *pmi = &shepherd->pmi;
    if (!step->request || (step->request->mpi != MPI__PMI2 && step->request->mpi != MPI__PMIX))
        return 0;

    PmiNode node = PMI_NODE__INIT;
    node.name = step->charge->node->record->name;
    node.ranks = (uint32_t *)step->ranks;
    node.n_ranks = step->task_count;
    for (uint32_t task = 0; task < step->task_count; task++)
        MESSAGE_APPEND(&shepherd->arena, &node, apps, step_seen_by(step, task)->component);
    PmiCharge charge = PMI_CHARGE__INIT;
    charge.kind = step->request->mpi;
    charge.node = &node;
    charge.task_fds = ARENA_ARRAY(&shepherd->arena, int32_t, step->task_count);
    charge.n_task_fds = step->task_count;
    if (charge.kind == MPI__PMIX)
        charge.directory = pmi->directory = name_directory(step, &shepherd->arena);

    pmi->task_fds = ARENA_ARRAY(&shepherd->arena, int, step->task_count);
    for (uint32_t task = 0; task < step->task_count; task++)
        if (make_pair(&pmi->task_fds[task], &charge.task_fds[task], err) < 0)
            return -1;
    if (make_pair(&pmi->fd, &charge.hub_fd, err) < 0)
        return -1;
    int result = launch(shepherd, &charge, err);
    close(charge.hub_fd);
    for (uint32_t task = 0; task < step->task_count; task++)
        close(charge.task_fds[task]);
    return result;
}

int pmi_claim_socket(struct pmi *pmi, uint32_t task)
{
    return pmi->task_fds ? pmi->task_fds[task] : -1;
}

/* ---- Carrying ---- */

static void report(struct shepherd *shepherd, ProtobufCBinaryData data)
{
    PmiBytes piece = PMI_BYTES__INIT;
    piece.data = data;
    piece.taken = shepherd->pmi.taken;
    piece.is_last = shepherd->pmi.fd < 0;
    FromStep event = FROM_STEP__INIT;
    event.body_case = FROM_STEP__BODY_PMI;
    event.pmi = &piece;
    stream_add_event(&shepherd->stream, &event);
}

/* With shutdown(), since a task that has yet to run its program holds a copy. */
static void hang_up(struct shepherd *shepherd)
{
    struct pmi *pmi = &shepherd->pmi;
    shutdown(pmi->fd, SHUT_RDWR);
    close(pmi->fd);
    pmi->fd = -1;
    buf_free(&pmi->unwritten);
    report(shepherd, (ProtobufCBinaryData){0});
}

/* Returns how much it read. */
static int read_chunk(struct shepherd *shepherd)
{
    uint8_t chunk[CHUNK_BYTES];
    ssize_t length = recv(shepherd->pmi.fd, chunk, sizeof chunk, MSG_DONTWAIT);
    if (length > 0)
        report(shepherd, (ProtobufCBinaryData){(size_t)length, chunk});
    else if (length == 0 || errno != EAGAIN)
        hang_up(shepherd);
    return (int)MAX(length, 0);
}

static void write_unwritten(struct shepherd *shepherd)
{
    struct pmi *pmi = &shepherd->pmi;
    ssize_t length =
        send(pmi->fd, pmi->unwritten.data, pmi->unwritten.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (length <= 0)
        return;
    buf_drop(&pmi->unwritten, (size_t)length);
    pmi->taken += (uint64_t)length;
    report(shepherd, (ProtobufCBinaryData){0});
}

struct pollfd pmi_watch(const struct shepherd *shepherd)
{
    const struct pmi *pmi = &shepherd->pmi;
    return (struct pollfd){.fd = stream_has_room(&shepherd->stream) ? pmi->fd : -1,
                           .events = POLLIN | (pmi->unwritten.length ? POLLOUT : 0)};
}

void pmi_serve(struct shepherd *shepherd)
{
    if (shepherd->pmi.unwritten.length)
        write_unwritten(shepherd);
    if (shepherd->pmi.fd >= 0)
        read_chunk(shepherd);
}

/* After an attachment srun may repeat what is here already. */
void pmi_take(struct shepherd *shepherd, const PmiBytes *piece)
{
    struct pmi *pmi = &shepherd->pmi;
    uint64_t end = pmi->taken + pmi->unwritten.length;
    if (pmi->fd < 0 || piece->offset > end || end - piece->offset >= piece->data.len)
        return;
    size_t known = (size_t)(end - piece->offset);
    if (pmi->unwritten.length + piece->data.len - known <= STREAM_WINDOW_BYTES)
        buf_add(&pmi->unwritten, piece->data.data + known, piece->data.len - known);
}

/* This passes the window by no more than a socket holds. */
void pmi_catch_up(struct shepherd *shepherd)
{
    int waiting = 0;
    if (shepherd->pmi.fd >= 0 && ioctl(shepherd->pmi.fd, FIONREAD, &waiting) == 0)
        for (int length; waiting > 0 && (length = read_chunk(shepherd));)
            waiting -= length;
}

/* ---- Ending ---- */

void pmi_reaped(struct shepherd *shepherd, pid_t pid, int status)
{
    struct pmi *pmi = &shepherd->pmi;
    if (pid != pmi->pid)
        return;
    pmi->pid = 0;
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        pmi->directory = NULL;
}

/* The directory is the user's, so it takes another berth-pmi to remove it. */
static void sweep(struct shepherd *shepherd)
{
    PmiCharge charge = PMI_CHARGE__INIT;
    charge.directory = shepherd->pmi.directory;
    charge.hub_fd = -1;
    struct error ignored;
    launch(shepherd, &charge, &ignored);
    shepherd->pmi.directory = NULL;
    shepherd->pmi.grace_until = shepherd->now + GRACE_MS;
}

void pmi_wind_up(struct shepherd *shepherd)
{
    struct pmi *pmi = &shepherd->pmi;
    if (!pmi->grace_until)
        pmi->grace_until = shepherd->now + GRACE_MS;
    pmi_catch_up(shepherd);
    if (pmi->fd >= 0)
        hang_up(shepherd);
    if (!pmi->pid && pmi->directory)
        sweep(shepherd);
}

int64_t pmi_spared_until(const struct pmi *pmi)
{
    return pmi->pid ? pmi->grace_until : 0;
}
