/* Unsigned 128-bit integers as people write them. */
#pragma once

typedef unsigned __int128 u128;

/* Reads a decimal, or sums and differences of powers such as "2^71+5". -EINVAL or -ERANGE. */
int u128_parse(const char *text, u128 *ret);

/* In decimal. Use as `u128_text(n).text`. */
struct u128_text {
    char text[40];
};
struct u128_text u128_text(u128 value);
