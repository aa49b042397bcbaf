#include "cli/view/reservation_fields.h"

#include <stdio.h>

#include "base/hostlist.h"
#include "cli/view/table.h"
#include "view/json.h"
#include "view/site.h"

static int64_t duration(const struct row *row)
{
    const ReservationRecord *reservation = row->reservation;
    return reservation->end_time == FOREVER ? FOREVER
                                            : reservation->end_time - reservation->start_time;
}

static int64_t end_time(const struct row *row)
{
    return row->reservation->end_time == FOREVER ? NO_NUMBER : row->reservation->end_time;
}

static int64_t sum_over_nodes(const struct row *row, int64_t measure(const NodeInfo *node))
{
    struct arena arena = {0};
    struct map members = {0};
    string_vec names = {0};
    struct error ignored;
    hostlist_expand(&arena, row->reservation->nodes, SIZE_MAX, &names, &ignored);
    vec_each (name, &names)
        map_put_text(&members, *name, (char *)*name);
    int64_t sum = 0;
    for (size_t i = 0; i < row->site->n_nodes; i++)
        if (map_get_text(&members, row->site->nodes[i]->record->name))
            sum += measure(row->site->nodes[i]);
    map_free(&members);
    vec_free(&names);
    arena_free(&arena);
    return sum;
}

static int64_t one(UNUSED const NodeInfo *node)
{
    return 1;
}

static int64_t cores_of(const NodeInfo *node)
{
    return (int64_t)node->sockets * node->cores_per_socket;
}

static int64_t cpus_of(const NodeInfo *node)
{
    return node->cpus;
}

static int64_t node_count(const struct row *row)
{
    return sum_over_nodes(row, one);
}

static int64_t core_count(const struct row *row)
{
    return sum_over_nodes(row, cores_of);
}

static void tres(struct buf *out, const struct row *row)
{
    buf_puts(out, "cpu=");
    buf_put_number(out, (uint64_t)sum_over_nodes(row, cpus_of), 0);
}

static void flags(struct buf *out, const struct row *row)
{
    const ReservationRecord *reservation = row->reservation;
    const struct {
        bool is_set;
        const char *name;
    } all[] = {
        {reservation->maintenance, "MAINT"},        {reservation->ignore_jobs, "IGNORE_JOBS"},
        {reservation->period == HOUR, "HOURLY"},    {reservation->period == DAY, "DAILY"},
        {reservation->period == 7 * DAY, "WEEKLY"}, {reservation->named_nodes, "SPEC_NODES"},
    };
    for (size_t i = 0; i < ARRAY_LEN(all); i++) {
        if (all[i].is_set) {
            buf_separate(out, ",");
            buf_puts(out, all[i].name);
        }
    }
}

static void state(struct buf *out, const struct row *row)
{
    buf_puts(out, row->reservation->start_time <= row->display->now ? "ACTIVE" : "INACTIVE");
}

static const struct column keys[] = {
    {"ReservationName", 'n', "RESV_NAME", AT(reservation, name)},
    {"StartTime", 's', "START_TIME", AT(reservation, start_time), .style = AS_MOMENT},
    {"EndTime", 'e', "END_TIME", NUMBER(end_time), "Unknown", AS_MOMENT},
    {"Duration", 'd', "DURATION", NUMBER(duration), .style = AS_DURATION},
    {"Nodes", 'N', "NODELIST", AT(reservation, nodes), UNSET, .traits = NEW_LINE},
    {"NodeCnt", NUMBER(node_count)},
    {"CoreCnt", NUMBER(core_count)},
    {"Features", AT(reservation, features), UNSET},
    {"PartitionName", AT(reservation, partition), UNSET},
    {"Flags", TEXT(flags), ""},
    {"TRES", TEXT(tres), .traits = NEW_LINE},
    {"Users", AT(reservation, users), UNSET, .traits = NEW_LINE},
    {"Groups", FIXED(UNSET)},
    {"Accounts", AT(reservation, accounts), UNSET},
    {"Licenses", FIXED(UNSET)},
    {"State", 't', "STATE", TEXT(state)},
    {"BurstBuffer", FIXED(UNSET)},
    {"Watts", FIXED("n/a")},
    {"MaxStartDelay", FIXED(UNSET), .traits = NEW_LINE},
};

static const struct column members[] = {
    {"name", AT(reservation, name)},
    {"start_time", AT(reservation, start_time)},
    {"end_time", NUMBER(end_time)},
    {"node_list", AT(reservation, nodes)},
    {"node_count", NUMBER(node_count)},
    {"core_count", NUMBER(core_count)},
    {"features", AT(reservation, features)},
    {"partition", AT(reservation, partition)},
    {"flags", TEXT(flags)},
    {"tres", TEXT(tres)},
    {"users", AT(reservation, users)},
    {"accounts", AT(reservation, accounts)},
};

const struct columns reservation_keys = COLUMNS(keys), reservation_members = COLUMNS(members);

void reservations_print_table(const Reply *site, const struct display *display, bool with_heading)
{
    if (!site->n_reservations) {
        puts(NO_RESERVATIONS);
        return;
    }
    struct arena arena = {0};
    struct format format = {0};
    format_read_letters(&format, &(struct catalogue){"reservation", reservation_keys, ""},
                        "%#9n  %.8t  %.19s  %.19e  %.11d  %N", true, &arena);
    struct table table = {.format = &format};
    for (size_t i = 0; i < site->n_reservations; i++)
        table_add(&table,
                  &(struct row){display, .reservation = site->reservations[i], .site = site});
    table_print(&table, with_heading);
    table_free(&table);
    format_free(&format);
    arena_free(&arena);
}

void reservations_print_json(const Reply *site, const struct display *display)
{
    struct json_listing listing = {.key = "reservations"};
    for (size_t i = 0; i < site->n_reservations; i++) {
        struct row row = {display, .reservation = site->reservations[i], .site = site};
        json_listing_add(&listing, json_from_columns(&reservation_members, &row));
    }
    json_listing_end(&listing);
}
