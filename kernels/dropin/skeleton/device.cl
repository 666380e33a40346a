/* crunchbox calls visit() once for each number, on a card, and combines what it sets. */

FUNCTION bool is_prime(u64 n)
{
    for (u64 divisor = 2; divisor <= n / divisor; divisor++)
        if (n % divisor == 0)
            return false;
    return true;
}

/* Both structures have a member for each section of that kind in kernel.ini. */
FUNCTION void visit(u64 n, GLOBAL const struct parameters *parameters, struct results *results)
{
    if ((n - 1) % parameters->modulus == 0 && is_prime(n)) {
        results->primes = 1;
        results->largest = n;
    }
}
