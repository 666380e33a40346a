/*
 * Enough of CUDA C++ for the host's compiler. The threads of a block are coroutines, each of which
 * runs to its next barrier in turn, and blocks run one after another.
 */
#pragma once

#include <math.h>
#include <string.h>
#include <ucontext.h>

#define __CUDACC_RTC__
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(n)
#define __shared__ static

static struct {
    unsigned x;
} threadIdx, blockIdx, gridDim;

namespace standin
{
static ucontext_t scheduler;
static struct {
    ucontext_t context;
    bool ended;
    char stack[32768];
} threads[1024];
static void (*body)(void **);
static void **arguments;

template <int... I> struct Indexes {
};

template <typename... T, int... I> void call(void (*kernel)(T...), void **values, Indexes<I...>)
{
    kernel(*static_cast<T *>(values[I])...);
}

template <typename... T> void call(void (*kernel)(T...), void **values)
{
    call(kernel, values, Indexes<__integer_pack(sizeof...(T))...>());
}

static void enter()
{
    body(arguments);
    threads[threadIdx.x].ended = true;
}

/* False if some threads end while others wait at a barrier. */
static bool run_block(unsigned size)
{
    unsigned ended = 0;

    for (unsigned i = 0; i < size; i++) {
        getcontext(&threads[i].context);
        threads[i].context.uc_stack.ss_sp = threads[i].stack;
        threads[i].context.uc_stack.ss_size = sizeof(threads[i].stack);
        threads[i].context.uc_link = &scheduler;
        threads[i].ended = false;
        makecontext(&threads[i].context, enter, 0);
    }
    while (ended == 0) {
        for (threadIdx.x = 0; threadIdx.x < size; threadIdx.x++) {
            swapcontext(&scheduler, &threads[threadIdx.x].context);
            ended += threads[threadIdx.x].ended;
        }
    }
    return ended == size;
}

static bool run(void (*kernel)(void **), unsigned blocks, unsigned size, void **values)
{
    body = kernel;
    arguments = values;
    gridDim.x = blocks;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        if (!run_block(size))
            return false;
    return true;
}
} // namespace standin

static void __syncthreads()
{
    swapcontext(&standin::threads[threadIdx.x].context, &standin::scheduler);
}

static unsigned atomicMax(unsigned *at, unsigned value)
{
    unsigned old = *at;

    *at = value > old ? value : old;
    return old;
}

static unsigned __float_as_uint(float value)
{
    unsigned bits;

    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

#define __ffsll __builtin_ffsll
#define __sinf sinf
#define __cosf cosf
#define __fdividef(a, b) ((a) / (b))

/* What the stand-in driver finds for a kernel. */
#define STANDIN_EXPORT(name)                                                                 \
    extern "C" bool standin_##name(unsigned blocks, unsigned size, void **values)            \
    {                                                                                        \
        return standin::run([](void **v) { standin::call(name, v); }, blocks, size, values); \
    }
