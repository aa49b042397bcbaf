#include "kube/rights.h"

#include "base/text.h"

enum {
    TURN_MS = 100
};

static const struct right {
    const char *verbs, *group, *resource, *subresource;
} rights[] = {
    {"list watch", "", "nodes", ""},
    {"list watch", "", "pods", ""},
    {"list watch", "", "namespaces", ""},
    {"list watch", "", "persistentvolumeclaims", ""},
    {"list watch", "", "persistentvolumes", ""},
    {"list watch", "storage.k8s.io", "csinodes", ""},
    {"list watch", "scheduling.x-k8s.io", "podgroups", ""},
    {"list watch", "scheduling.volcano.sh", "podgroups", ""},
    {"create", "", "pods", "binding"},
    {"create", "", "pods", "eviction"},
    {"patch", "", "pods", "status"},
    {"create", "events.k8s.io", "events", ""},
};

struct review {
    int result; /* 1 if it is allowed */
    struct error *err;
};

static void on_answer(void *context, const struct answer *answer)
{
    struct review *review = context;
    json_t *verdict = json_loadb(answer->body, answer->length, 0, NULL);
    review->result = answer->is_ok ? json_is_true(doc_at(verdict, "status.allowed"))
                                   : fail(review->err, ERR_UNREACHABLE, "%s", answer->problem);
    json_decref(verdict);
}

static int review(struct api *api, const struct right *right, const char *verb, struct error *err)
{
    struct review review = {.err = err};
    json_t *question =
        json_pack("{s{s{ss ss ss ss}}}", "spec", "resourceAttributes", "verb", verb, "group",
                  right->group, "resource", right->resource, "subresource", right->subresource);
    api_call(api, &(struct call_spec){LANE_READ, "POST",
                                      "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                      question, .on_answer = on_answer, .context = &review});
    while (api_load(api, LANE_READ))
        api_turn(api, NULL, 0, TURN_MS);
    return review.result;
}

int rights_check(struct api *api, struct error *err)
{
    struct arena arena = {0};
    struct buf missing = {0};
    int result = 0;
    for (const struct right *right = rights; right < rights + ARRAY_LEN(rights); right++) {
        string_vec verbs = {0};
        text_split(&arena, right->verbs, " ", &verbs);
        vec_each (verb, &verbs) {
            if (result >= 0 && (result = review(api, right, *verb, err)) == 0) {
                buf_separate(&missing, ", ");
                buf_printf(&missing, "%s %s%s%s%s%s", *verb, right->resource,
                           *right->group ? "." : "", right->group, *right->subresource ? "/" : "",
                           right->subresource);
            }
        }
        vec_free(&verbs);
    }
    if (result >= 0 && missing.length)
        result = fail(err, ERR_DENIED, "it may not %s: apply packaging/kubernetes/rbac.yaml",
                      buf_text(&missing));
    buf_free(&missing);
    arena_free(&arena);
    return MIN(result, 0);
}
