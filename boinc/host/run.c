/* Telling a task that works from one that hangs. */
#include "boinc/host/run.h"

#include <math.h>

#include "base/alloc.h"

/* After this long without a fraction, the client shows 1 - exp(-elapsed / estimate). */
#define INVENTED_AFTER_S 60
/* It prints six decimals. */
#define FRACTION_ERROR 2e-6

/* A hung application's timer thread uses about a tenth of this share of a core. */
#define ALIVE_CORES 0.005
#define ALIVE_CPU_S 0.05

struct run *run_new(const char *name, const char *url, pid_t pid, int card)
{
    struct run *run = NEW(struct run);

    run->name = xstrdup(name);
    run->url = xstrdup(url);
    run->pid = pid;
    run->card = card;
    run->fraction = NAN;
    return run;
}

bool task_fraction_is_invented(const struct task_facts *facts)
{
    double invented = 1 - exp(-facts->elapsed_s / facts->estimate_s);

    return facts->elapsed_s > INVENTED_AFTER_S && fabs(facts->fraction - invented) < FRACTION_ERROR;
}

/* A bucket that leaks, so that a trickle never adds up to a sign of life. */
static bool has_worked(struct run *run, double cpu_s, uint64_t now_usec)
{
    double leak_s = ALIVE_CORES * usec_to_seconds(now_usec - run->observed_usec);

    run->quiet_cpu_s = MAX(run->quiet_cpu_s + cpu_s - leak_s, 0);
    if (run->quiet_cpu_s < ALIVE_CPU_S)
        return false;
    run->quiet_cpu_s = 0;
    return true;
}

void run_observe(struct run *run, const struct task_facts *facts, double cpu_s, uint64_t now_usec)
{
    bool is_told = facts->fraction > 0 && !task_fraction_is_invented(facts);
    bool has_advanced = is_told && facts->fraction != run->fraction;
    bool has_saved = facts->checkpoint_s != run->facts.checkpoint_s;

    if (is_told)
        run->fraction = facts->fraction;
    /* CPU time speaks only for a task that reports nothing else: a hang can spin. */
    if (run->observed_usec > 0)
        run->beats +=
            has_advanced || has_saved || (isnan(run->fraction) && has_worked(run, cpu_s, now_usec));
    run->facts = *facts;
    run->observed_usec = now_usec;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    brood_clear(&run->brood);
    free(run->name);
    free(run->url);
    free(run);
}
