/* Labels that the job relies on, and that a more trusted source contradicts. */
#include "base/text.h"
#include "core/why/case.h"

enum {
    MOST_NOTES = 3
};

/* The nodes on which one label gave way to another. */
struct overriding {
    const struct label *loser, *winner;
    struct bitset nodes;
};

static bool names(const char *constraint, const struct label *label)
{
    size_t length = strlen(label->key);
    for (const char *at = constraint; length && (at = strstr(at, label->key)); at += length)
        if (at[length] == ':' && (at == constraint || strchr("&|,!([ ", at[-1])))
            return true;
    return false;
}

static bool relies_on(const JobSpec *spec, const struct label *label)
{
    for (size_t i = 0; i < spec->n_parts; i++) {
        const Part *part = spec->parts[i];
        if (names(part->constraint, label) || names(part->prefer, label))
            return true;
        for (size_t k = 0; k < part->n_rules; k++)
            if (text_equal(part->rules[k]->level, label->key))
                return true;
    }
    return false;
}

static bool is_same(const struct label *a, const struct label *b)
{
    return a->source == b->source && text_equal(a->key, b->key) && text_equal(a->value, b->value);
}

static void note(struct job_case *job, const struct overriding *each)
{
    const struct label *loser = each->loser, *winner = each->winner;
    case_note(job, "On %s, the label %s:%s (from %s) is overridden by %s:%s (%s %s).",
              case_nodes(job, &each->nodes), loser->key, loser->value,
              label_source_name(loser->source), winner->key, winner->value,
              label_source_discovers(winner->source) ? "discovered by" : "from",
              label_source_name(winner->source));
}

void labels_explain(struct job_case *job)
{
    struct overriding found[MOST_NOTES] = {0};
    size_t count = 0;
    vec_each (node, &job->core->cluster->nodes) {
        vec_each (label, &(*node)->labels) {
            if (!label->overridden || !relies_on(job->spec, label))
                continue;
            const struct label *winner = node_find_label(*node, label->key);
            size_t i = 0;
            while (i < count &&
                   !(is_same(found[i].loser, label) && is_same(found[i].winner, winner)))
                i++;
            if (i == MOST_NOTES)
                continue;
            if (i == count)
                found[count++] = (struct overriding){label, .winner = winner};
            bitset_add(&found[i].nodes, (*node)->index);
        }
    }
    for (size_t i = 0; i < count; i++) {
        note(job, &found[i]);
        bitset_free(&found[i].nodes);
    }
}
