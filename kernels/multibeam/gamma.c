/* Legendre's continued fraction for Q, and Newton's method to invert it. */
#include "kernels/multibeam/gamma.h"

#include <math.h>

#define TERMS_MAX 10000
#define NEWTON_STEPS_MAX 50

/* Q(a, x) * gamma(a) / (x^a * e^-x), for x >= a + 1, by Lentz's recurrence. */
static double fraction(double a, double x)
{
    double b = x + 1 - a;
    double c = INFINITY;
    double d = 1 / b;
    double value = d;

    for (int i = 1; i < TERMS_MAX; i++) {
        double numerator = i * (a - i);

        b += 2;
        d = 1 / (b + numerator * d);
        c = b + numerator / c;
        value *= c * d;
        if (fabs(c * d - 1) < 1e-14)
            break;
    }
    return value;
}

static double log_factor(double a, double x)
{
    int sign;

    return a * log(x) - x - lgamma_r(a, &sign);
}

double mb_log_tail(double a, double x)
{
    x = fmax(x, a + 1);
    return log_factor(a, x) + log(fraction(a, x));
}

double mb_tail_point(double a, double log_tail)
{
    /* This lies beyond the answer, and ln Q is concave, so no step overshoots. */
    double x = a + sqrt(-2 * a * log_tail) - log_tail;

    for (int i = 0; i < NEWTON_STEPS_MAX; i++) {
        double rest = fraction(a, x);
        double step = (log_factor(a, x) + log(rest) - log_tail) * x * rest;

        x += step;
        if (fabs(step) < 1e-6 * x)
            break;
    }
    return x;
}
