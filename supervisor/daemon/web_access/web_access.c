/* Judging the web process's requests. */
#include "supervisor/daemon/web_access/web_access.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/daemon/commands.h"
#include "supervisor/daemon/supervisor.h"
#include "supervisor/daemon/web_access/hosts.h"
#include "supervisor/daemon/web_access/listing.h"
#include "supervisor/daemon/web_access/lock.h"
#include "supervisor/profile/keys.h"

struct web_access {
    struct supervisor *supervisor;
    struct lock *lock;

    /* These follow the file. */
    unsigned n_reads;
    struct web_access_listings listings;
    struct profile broken; /* Only [web], for when no profile is in force. */
};

json_t *web_access_refusal(const char *code, const char *message)
{
    json_t *refusal = control_failure("%s", message);

    json_object_set_new(refusal, "code", json_string(code));
    return refusal;
}

/* A mistake elsewhere in the file must not make a private page public. */
static void read_web_keys(struct profile *target, const char *bytes, size_t size)
{
    CLEANUP(problems_clear) struct problems problems = {0};
    CLEANUP(document_freep) struct document *document = document_read(bytes, size, &problems);

    for (size_t i = 0; i < document->n_sections; i++) {
        const struct section *section = &document->sections[i];

        KEYS_FOREACH(key, "web") {
            const struct entry *entry = section_find(section, key->name);

            if (entry && text_equal(section->type, "web"))
                key_apply(key, entry, "/", target, &problems);
        }
    }
}

static void forget_file(struct web_access *web_access)
{
    json_decref(web_access->listings.file);
    json_decref(web_access->listings.good);
    keys_release("web", &web_access->broken);
    web_access->broken = (struct profile){0};
}

static void follow_file(struct web_access *web_access)
{
    const struct config *config = &web_access->supervisor->config;

    if (web_access->n_reads == config->n_reads)
        return;
    forget_file(web_access);
    web_access->n_reads = config->n_reads;
    web_access->listings.file = listing_lines(config->bytes, config->size, config->profile);
    web_access->listings.good =
        listing_lines(config->good_bytes, config->good_size, config->profile);
    if (!config->profile && config->bytes)
        read_web_keys(&web_access->broken, config->bytes, config->size);
}

struct web_access_listings web_access_listings(struct web_access *web_access)
{
    follow_file(web_access);
    return web_access->listings;
}

static json_t *refuse_for_now(uint64_t wait_usec)
{
    json_int_t wait_s = (json_int_t)((wait_usec + USEC_PER_SEC - 1) / USEC_PER_SEC);
    CLEANUP(freep) char *message = xasprintf("too many wrong passwords; wait %lld s", wait_s);
    json_t *refusal = web_access_refusal("throttled", message);

    json_object_set_new(refusal, "retry_after_s", json_integer(wait_s));
    return refusal;
}

/* Returns a refusal, or NULL if the visitor has the password. */
static json_t *demand_password(struct web_access *web_access, const char *secret,
                               const json_t *visitor)
{
    const char *password = json_get_text(visitor, "password");
    uint64_t wait_usec;

    if (!secret)
        return web_access_refusal("forbidden",
                                  "that needs a password and the rig has none; set [web] "
                                  "password in the profile");
    if (!password)
        return web_access_refusal("password", "that needs the rig's password");
    lock_set(web_access->lock, secret);
    switch (
        lock_try(web_access->lock, password, json_get_text(visitor, "address") ?: "", &wait_usec)) {
    case LOCK_OPEN:
        return NULL;
    case LOCK_WRONG:
        return web_access_refusal("password", "that is not the rig's password");
    case LOCK_THROTTLED:
        return refuse_for_now(wait_usec);
    case LOCK_CHECKING:
        return web_access_refusal("later", "the password is still being checked; try again");
    case LOCK_BROKEN:
        break;
    }
    return web_access_refusal("forbidden",
                              "the hash in [web] password cannot be checked; make a new "
                              "one with \"crunchbox password\"");
}

static json_t *answer_access(struct web_access *web_access, const struct profile *rules,
                             const json_t *visitor)
{
    bool tries = rules->web_password && json_get_text(visitor, "password");
    json_t *refusal = tries ? demand_password(web_access, rules->web_password, visitor) : NULL;

    if (refusal)
        return refusal;
    return control_success(json_pack("{s:b, s:b, s:b}", "controls", rules->web_password != NULL,
                                     "private", rules->web_private, "unlocked", tries));
}

/* The page is open to all, so a wrong password only leaves its sender a visitor. */
static json_t *answer_with_output(struct web_access *web_access, const struct profile *rules,
                                  const json_t *request)
{
    CLEANUP(json_decrefp) json_t *refusal =
        demand_password(web_access, rules->web_password, json_object_get(request, "visitor"));

    if (text_same(json_get_text(refusal, "code"), "later"))
        return TAKE(refusal);
    return commands_answer_for(web_access->supervisor, request,
                               refusal ? AUDIENCE_VISITOR : AUDIENCE_OWNER);
}

static json_t *judge(struct web_access *web_access, const json_t *request)
{
    const struct profile *rules = web_access->supervisor->config.profile ?: &web_access->broken;
    const json_t *visitor = json_object_get(request, "visitor");
    const char *command = json_get_text(request, "command") ?: "";
    enum command_reach reach = commands_reach(command);

    if (!hosts_allow(json_get_text(visitor, "host"), rules->web_hosts))
        return web_access_refusal("forbidden",
                                  "the rig does not answer to this name; open it by its "
                                  "address, or add the name to [web] hosts");
    if (text_equal(command, "access"))
        return answer_access(web_access, rules, visitor);
    if (reach == REACH_SOCKET)
        return web_access_refusal("forbidden", "the page has no such command");
    if (reach == REACH_PASSWORD || rules->web_private)
        return demand_password(web_access, rules->web_password, visitor)
                   ?: commands_answer_for(web_access->supervisor, request, AUDIENCE_OWNER);
    if (reach == REACH_OUTPUT)
        return answer_with_output(web_access, rules, request);
    return commands_answer_for(web_access->supervisor, request, AUDIENCE_VISITOR);
}

json_t *web_access_answer(const json_t *request, void *userdata)
{
    struct web_access *web_access = userdata;

    follow_file(web_access);
    return judge(web_access, request);
}

static void on_guessing(const char *address, void *userdata)
{
    event_log_add(userdata, LOG_WARNING, "rig",
                  "the page has had many wrong passwords, lately from %.64s; they are slowed down",
                  address);
}

struct web_access *web_access_new(struct supervisor *supervisor)
{
    struct web_access *web_access = NEW(struct web_access);

    web_access->supervisor = supervisor;
    web_access->lock = lock_new(supervisor->loop, on_guessing, &supervisor->event_log);
    return web_access;
}

void web_access_free(struct web_access *web_access)
{
    if (!web_access)
        return;
    forget_file(web_access);
    lock_free(web_access->lock);
    free(web_access);
}
