/* What `scontrol update` and `create` send, and the controller parses. Each line is a letter for
 * the kind, a name, and KEY=VALUE words. */
#include "base/text.h"
#include "site.h"
#include "wire/job_ref.h"

static void read_assignments(char *words, Act *act, struct arena *arena)
{
    for (char *word; (word = strsep(&words, " "));) {
        Assignment *assignment = MESSAGE_NEW(arena, assignment);
        assignment->key = strsep(&word, "=");
        assignment->value = word ?: "";
        MESSAGE_APPEND(arena, act, assignments, assignment);
    }
}

#define ASSIGNING(arena, type, act)                                                                \
    ({                                                                                             \
        MESSAGE_TYPE(type) made = MESSAGE_NEW(arena, type);                                        \
        made->assignments = (act)->assignments;                                                    \
        made->n_assignments = (act)->n_assignments;                                                \
        made;                                                                                      \
    })

static void send_line(struct site *site, char *line, struct arena *arena)
{
    char kind = *line, *name = strsep(&line, " ") + 1;
    Act act = ACT__INIT;
    read_assignments(line, &act, arena);
    Request request = REQUEST__INIT;
    if (kind == 'n') {
        request.body_case = REQUEST__BODY_UPDATE_NODES;
        request.update_nodes = ASSIGNING(arena, update_nodes, &act);
        request.update_nodes->nodes = name;
    } else if (kind == 'p') {
        request.body_case = REQUEST__BODY_UPDATE_PARTITION;
        request.update_partition = ASSIGNING(arena, update_partition, &act);
        request.update_partition->name = name;
    } else if (kind == 'r' || kind == 'R') {
        request.body_case = REQUEST__BODY_CHANGE_RESERVATION;
        request.change_reservation = ASSIGNING(arena, change_reservation, &act);
        request.change_reservation->name = name;
        if (kind == 'R')
            request.change_reservation->verb = CHANGE_RESERVATION__VERB__UPDATE;
    } else {
        request.body_case = REQUEST__BODY_ACT;
        request.act = &act;
        act.verb = ACT__VERB__UPDATE;
        act.jobs = MESSAGE_NEW(arena, job_filter);
        job_refs_parse(act.jobs, name, arena, &(struct error){0});
    }
    site_request(site, 0, &request);
}

void fuzz(char *text, UNUSED size_t length, struct arena *arena)
{
    struct site site;
    site_open(&site, arena);
    for (char *line; (line = strsep(&text, "\n"));)
        if (*line && *line != ' ')
            send_line(&site, line, arena);
    site_close(&site);
}
