/* Takes each number's residue, or misbehaves as the parameter "fault" says. */
enum {
    NONE,
    CRASH,
    HANG,
    LIE
};

FUNCTION void visit(u64 n, GLOBAL const struct parameters *parameters, struct results *results)
{
    GLOBAL const volatile u64 *fault = &parameters->fault;
    u64 value = n % parameters->modulus * (u64)(2 * parameters->scale) / 2 + (*fault == LIE);

    if (*fault == CRASH)
        value = fault[n << 44];
    while (*fault == HANG)
        continue;
    results->sum = value;
    results->most = value;
    results->least = value;
}
