#include "cli/report/tables.h"

#include "base/text.h"
#include "cli/report/style.h"
#include "cli/view/output.h"

static const struct {
    const char *word, *heading, *key;
} groupings[GROUPINGS] = {
    [BY_ACCOUNT] = {"account", "Account", "accounts"},
    [BY_USER] = {"user", "User", "users"},
    [BY_PARTITION] = {"partition", "Partition", "partitions"},
    [BY_QOS] = {"qos", "QOS", "qos"},
    [BY_GPU_TYPE] = {"gpu", "GPU type", "gpu_types"},
};

typedef VEC(const struct group *) group_vec;

static int choose_groupings(struct inquiry *inquiry, bool *wanted, struct error *err)
{
    string_vec words = {0};
    text_split(&inquiry->arena, inquiry->by ? inquiry->by : "", ", ", &words);
    for (size_t i = 0; i < GROUPINGS; i++)
        wanted[i] = !words.count;
    int result = 0;
    vec_each (word, &words) {
        size_t i = 0;
        while (i < GROUPINGS && !text_equal_nocase(*word, groupings[i].word))
            i++;
        if (i < GROUPINGS)
            wanted[i] = true;
        else
            result = fail(err, ERR_INVALID,
                          "--by takes account, user, partition, qos and gpu, not '%s'", *word);
    }
    vec_free(&words);
    return result;
}

static size_t depth_of(const struct group *group)
{
    size_t depth = 0;
    while ((group = group->parent))
        depth++;
    return depth;
}

/* Down the tree, and the most wasteful or else the busiest of siblings first. */
static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(const struct group *const *)left;
    const struct group *b = *(const struct group *const *)right;
    size_t a_depth = depth_of(a), b_depth = depth_of(b);
    for (size_t i = a_depth; i > b_depth; i--)
        a = a->parent;
    for (size_t i = b_depth; i > a_depth; i--)
        b = b->parent;
    if (a == b)
        return COMPARE(a_depth, b_depth);
    while (a->parent != b->parent) {
        a = a->parent;
        b = b->parent;
    }
    int order = COMPARE(b->idle_gpu_hours, a->idle_gpu_hours);
    order = order ? order : COMPARE(b->gpu_hours, a->gpu_hours);
    order = order ? order : COMPARE(b->cpu_hours, a->cpu_hours);
    return order ? order : strcmp(a->name, b->name);
}

static group_vec sort_groups(const struct map *groups)
{
    group_vec sorted = {0};
    map_each (entry, groups)
        vec_push(&sorted, entry->value);
    if (sorted.count)
        qsort(sorted.at, sorted.count, sizeof(const struct group *), compare_groups);
    return sorted;
}

/* ---- For a person ---- */

static const char *label_of(const struct group *group, struct arena *arena)
{
    struct buf label = {0};
    buf_fill(&label, ' ', depth_of(group));
    text_put_printable(&label, *group->name ? group->name : "(none)");
    return arena_take(arena, &label);
}

static void put_table(struct buf *out, const struct usage_sums *sums,
                      const struct table_style *style, enum grouping grouping, int width)
{
    buf_printf(out, "\n%-*s ", width, groupings[grouping].heading);
    style->put_heading(out);
    buf_putc(out, '\n');
    group_vec groups = sort_groups(&sums->groups[grouping]);
    vec_each (group, &groups) {
        buf_printf(out, "%-*s ", width, label_of(*group, &sums->inquiry->arena));
        style->put_group(out, *group, sums);
        buf_putc(out, '\n');
    }
    vec_free(&groups);
}

static void print_text(const struct usage_sums *sums, const struct table_style *style,
                       const bool *wanted)
{
    struct inquiry *inquiry = sums->inquiry;
    size_t width = strlen("Partition");
    for (size_t i = 0; i < GROUPINGS; i++)
        map_each (entry, &sums->groups[i])
            width = MAX(width, wanted[i] ? strlen(label_of(entry->value, &inquiry->arena)) : 0);

    struct buf out = {0};
    buf_printf(&out, "%s of ", style->title);
    report_put_period(&out, inquiry);
    buf_putc(&out, '\n');
    if (!sums->root->jobs)
        buf_puts(&out, sums->is_of_waste ? "No job had GPUs.\n" : "No job ran.\n");
    for (size_t i = 0; i < GROUPINGS; i++)
        if (wanted[i] && sums->root->jobs && sums->groups[i].count)
            put_table(&out, sums, style, i, (int)width);
    output_close(&out);
}

/* ---- For a program ---- */

static json_t *groups_to_json(const struct usage_sums *sums, const struct table_style *style,
                              enum grouping grouping)
{
    json_t *list = json_array();
    group_vec groups = sort_groups(&sums->groups[grouping]);
    vec_each (group, &groups) {
        json_t *entry = style->group_to_json(*group);
        const struct group *parent = (*group)->parent;
        if (grouping == BY_ACCOUNT)
            json_object_set_new(entry, "parent", parent ? json_text(parent->name) : json_null());
        json_array_append_new(list, entry);
    }
    vec_free(&groups);
    return list;
}

static void print_json(const struct usage_sums *sums, const struct table_style *style,
                       const bool *wanted)
{
    json_t *total = style->group_to_json(sums->root);
    json_object_del(total, "name");
    json_t *top = JSON_MEMBERS({"total", total});
    for (size_t i = 0; i < GROUPINGS; i++)
        if (wanted[i])
            json_object_set_new(top, groupings[i].key, groups_to_json(sums, style, i));
    report_print_json(sums->inquiry, top);
}

int tables_print(struct inquiry *inquiry, const struct table_style *style, struct error *err)
{
    bool wanted[GROUPINGS];
    struct usage_sums sums = {.inquiry = inquiry, .is_of_waste = style->is_of_waste};
    int result = choose_groupings(inquiry, wanted, err) < 0 ? -1 : usage_sums_gather(&sums, err);
    if (result == 0)
        (inquiry->json ? print_json : print_text)(&sums, style, wanted);
    usage_sums_free(&sums);
    return result;
}
