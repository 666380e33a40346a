/* The baseline on a card: a 16-step jump table in global memory, one number after another. */
struct __attribute__((aligned(8))) jump {
    u32 multiplier;
    u32 rest; /* The addend << 6 | the steps */
};

FUNCTION u32 delay(u64 low, u64 high, GLOBAL const struct jump *jumps, GLOBAL const u16 *tail)
{
    u32 x[4] = {(u32)low, (u32)(low >> 32), (u32)high, (u32)(high >> 32)};
    u32 steps = 0;

    while (x[0] >> 20 | x[1] | x[2] | x[3]) {
        struct jump jump = jumps[x[0] & 0xffff];
        u64 carry = jump.rest >> 6;

#pragma unroll
        for (int i = 0; i < 4; i++) {
            carry += (u64)(x[i] >> 16 | (i < 3 ? x[i + 1] << 16 : 0)) * jump.multiplier;
            x[i] = (u32)carry;
            carry >>= 32;
        }
        steps += jump.rest & 63;
    }
    return steps + tail[x[0]];
}

KERNEL(256)
textbook(u64 low, u64 high, u64 count, GLOBAL const struct jump *RESTRICT jumps,
         GLOBAL const u16 *RESTRICT tail, GLOBAL u64 *RESTRICT sums)
{
    u32 self = group_index() * 256 + thread_index();
    u64 sum = 0;

    for (u64 i = self; i < count; i += group_count() * 256)
        sum += delay(low + i, high + (low + i < low), jumps, tail);
    sums[self] = sum;
}
