/* Finding a cuFFT that suits a card and its driver, and planning with it. */
#include "lib/drivers/cufft.h"

#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/drivers/loader.h"

#define CUFFT_ALLOC_FAILED 2
#define CUFFT_INTERNAL_ERROR 5
#define CUFFT_EXEC_FAILED 6
#define CUFFT_SETUP_FAILED 7

#define CUFFT_C2C 0x29
#define TRIAL_LENGTH 256

#define SYMBOL(member, name) LOADER_SYMBOL(struct cufft, member, name)

static const struct loader_symbol symbols[] = {
    SYMBOL(create, "cufftCreate"),
    SYMBOL(set_auto_allocation, "cufftSetAutoAllocation"),
    SYMBOL(make_plan, "cufftMakePlanMany"),
    SYMBOL(set_work_area, "cufftSetWorkArea"),
    SYMBOL(execute, "cufftExecC2C"),
    SYMBOL(destroy, "cufftDestroy"),
    {0},
};

/* cuFFT has no words of its own for its errors. */
static const char *reason_for(int result)
{
    switch (result) {
    case CUFFT_ALLOC_FAILED:
        return "the card or the host is out of memory";
    case CUFFT_INTERNAL_ERROR:
    case CUFFT_SETUP_FAILED:
        return "it may be too new for the driver or the card, or the card is failing or full";
    case CUFFT_EXEC_FAILED:
        return "the card has failed";
    default:
        return "see cufftResult in its manual";
    }
}

int cufft_check(int result, const char *action, char **error)
{
    if (result == 0)
        return 0;
    return fail(error, -EIO, "cuFFT cannot %s (error %d): %s", action, result, reason_for(result));
}

int cufft_plan(const struct cufft *cufft, unsigned length, unsigned count, int *ret_plan,
               size_t *ret_work_size, char **error)
{
    int size = (int)length;
    size_t work_size = 0;
    int plan;

    int r = cufft_check(cufft->create(&plan), "start", error);
    if (r < 0)
        return r;

    int result = cufft->set_auto_allocation(plan, false);
    if (result == 0)
        result = cufft->make_plan(plan, 1, &size, NULL, 1, size, NULL, 1, size, CUFFT_C2C,
                                  (int)count, &work_size);
    if (result != 0) {
        cufft->destroy(plan);
        return cufft_check(result, "make a plan", error);
    }
    *ret_plan = plan;
    *ret_work_size = work_size;
    return 0;
}

/* One that is too new loads like any other, so only a plan tells. */
static int try_file(const char *file, struct cufft *cufft, char **error)
{
    size_t work_size;
    int plan = 0;

    int r = loader_open((const char *const[]){file, NULL}, symbols, cufft, error);
    r = r ?: cufft_plan(cufft, TRIAL_LENGTH, 1, &plan, &work_size, error);
    if (r == 0)
        cufft->destroy(plan);
    return r;
}

int cufft_load(struct cufft *ret, char **error)
{
    /* Of CUDA 13, 12 and 11. */
    static const char *const names[] = {"libcufft.so.12", "libcufft.so.11", "libcufft.so.10", NULL};
    CLEANUP(strv_freep) char **files = loader_toolkit_files("CRUNCHBOX_CUFFT", names);
    CLEANUP(freep) char *first_fault = NULL;

    STRV_FOREACH(file, files) {
        CLEANUP(freep) char *fault = NULL;
        struct cufft cufft;

        int r = try_file(*file, &cufft, &fault);
        if (r == 0) {
            *ret = cufft;
            return 0;
        }
        if (r != -ENOENT && !first_fault)
            first_fault = TAKE(fault);
    }
    if (first_fault)
        return fail(error, -EIO, "%s", first_fault);
    return fail(error, -ENOENT, "cuFFT is not installed; install libcufft");
}
