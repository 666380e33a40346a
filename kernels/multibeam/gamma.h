/* The tail of the gamma distribution, which sums of noise powers follow. */
#pragma once

/* ln Q(a, max(x, a + 1)), where Q is the regularised upper incomplete gamma function. */
double mb_log_tail(double a, double x);

/* The x for which ln Q(a, x) is `log_tail`, which must be -2 or less. */
double mb_tail_point(double a, double log_tail);
