/* Alerts. The text is data: it goes in the environment and on standard input, never in a command.
 */
#include "supervisor/health/alert.h"

#include "lib/base/alloc.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "supervisor/health/rations.h"
#include "supervisor/process/task.h"

#define TIMEOUT_USEC USEC_PER_MIN
#define WAITING_MAX 20

struct alert {
    struct confinement *confinement;
    void (*failed)(const char *how, void *userdata);
    void *userdata;

    char **command;
    char *folder;
    char *rig_name;
    struct cpuset cpus;

    char *subject; /* Of the first that waits. */
    char *text;
    unsigned n_waiting;
    struct alert_budget budget;
    struct task *task;
    uint64_t deadline_usec;
};

struct alert *alert_new(struct confinement *confinement,
                        void (*failed)(const char *how, void *userdata), void *userdata)
{
    struct alert *alert = NEW(struct alert);

    alert->confinement = confinement;
    alert->failed = failed;
    alert->userdata = userdata;
    return alert;
}

void alert_configure(struct alert *alert, const struct profile *profile, const char *rig_name,
                     const struct cpuset *cpus)
{
    strv_free(TAKE(alert->command));
    strv_extend(&alert->command, profile->alert);
    text_replace(&alert->folder, profile->folder);
    text_replace(&alert->rig_name, rig_name);
    alert->cpus = *cpus;
}

void alert_raise(struct alert *alert, const char *subject, const char *message)
{
    if (alert->n_waiting++ == 0)
        text_replace(&alert->subject, subject);
    if (alert->n_waiting <= WAITING_MAX)
        text_append(&alert->text, "%s%s: %.2000s", alert->text ? "\n" : "", subject, message);
}

static void on_exited(bool success, const char *how, void *userdata)
{
    struct alert *alert = userdata;

    if (!success)
        alert->failed(how, alert->userdata);
}

static void on_gone(void *userdata)
{
    struct alert *alert = userdata;

    task_free(TAKE(alert->task));
}

static void run_command(struct alert *alert)
{
    static const struct task_handlers handlers = {.exited = on_exited, .gone = on_gone};
    CLEANUP(strv_freep) char **environment =
        confinement_environment(alert->confinement, alert->folder);
    CLEANUP(freep) char *error = NULL;

    if (alert->n_waiting > WAITING_MAX)
        text_append(&alert->text, "\nand %u more", alert->n_waiting - WAITING_MAX);
    strv_set(&environment, "CRUNCHBOX_RIG", alert->rig_name);
    strv_set(&environment, "CRUNCHBOX_SUBJECT", alert->subject);
    strv_set(&environment, "CRUNCHBOX_MESSAGE", alert->text);
    text_append(&alert->text, "\n");

    struct task_spec spec = {
        .name = "alert",
        .argv = alert->command,
        .environment = environment,
        .directory = alert->folder,
        .input = alert->text,
        .channel_fd = -1,
        .limits.cpus = alert->cpus,
    };
    if (task_start(alert->confinement, &spec, &handlers, alert, &alert->task, &error) < 0) {
        CLEANUP(freep) char *how = xasprintf("could not start: %s", error);

        alert->failed(how, alert->userdata);
    }
}

void alert_tick(struct alert *alert, uint64_t now_usec)
{
    if (alert->task && now_usec >= alert->deadline_usec)
        task_kill(alert->task);
    if (alert->task || alert->n_waiting == 0)
        return;
    if (alert->command) {
        if (!alert_budget_take(&alert->budget, now_usec))
            return;
        alert->deadline_usec = now_usec + TIMEOUT_USEC;
        run_command(alert);
    }
    alert->n_waiting = 0;
    text_replace(&alert->text, NULL);
}

bool alert_is_busy(const struct alert *alert)
{
    return alert->task != NULL;
}

void alert_free(struct alert *alert)
{
    if (!alert)
        return;
    task_free(alert->task);
    strv_free(alert->command);
    free(alert->folder);
    free(alert->rig_name);
    free(alert->subject);
    free(alert->text);
    free(alert);
}
