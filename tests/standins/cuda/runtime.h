/*
 * Enough of CUDA C++ for the host's compiler. The threads of a block are coroutines, each of which
 * runs to its next barrier in turn, and blocks run one after another.
 */
#pragma once

/* Its longjmp() refuses to change stacks. swapcontext() would cost a system call each time. */
#undef _FORTIFY_SOURCE

#include <math.h>
#include <setjmp.h>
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
static jmp_buf scheduler;
static struct {
    jmp_buf place;
    bool exists;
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

static void yield()
{
    if (!_setjmp(threads[threadIdx.x].place))
        _longjmp(scheduler, 1);
}

/* A thread serves block after block. */
static void enter()
{
    for (;;) {
        threads[threadIdx.x].ended = false;
        body(arguments);
        threads[threadIdx.x].ended = true;
        yield();
    }
}

static void resume()
{
    static ucontext_t context;

    if (_setjmp(scheduler))
        return;
    if (threads[threadIdx.x].exists)
        _longjmp(threads[threadIdx.x].place, 1);
    threads[threadIdx.x].exists = true;
    getcontext(&context);
    context.uc_stack.ss_sp = threads[threadIdx.x].stack;
    context.uc_stack.ss_size = sizeof(threads[threadIdx.x].stack);
    makecontext(&context, enter, 0);
    setcontext(&context);
}

/* False if some threads end while others wait at a barrier. */
static bool run_block(unsigned size)
{
    unsigned ended = 0;

    while (ended == 0) {
        for (threadIdx.x = 0; threadIdx.x < size; threadIdx.x++) {
            resume();
            ended += threads[threadIdx.x].ended;
        }
    }
    for (unsigned i = 0; i < size; i++)
        threads[i].exists = threads[i].ended;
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
    standin::yield();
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
