/*
 * Fourier transforms with a positive exponent. Each lane has a short transform of its own, so
 * butterflies need no shuffles. A long one is a matrix: columns, then twiddles, then rows.
 */
#pragma once

#include "kernels/multibeam/simd/vector.h"

/* Four points, in place, with their outputs in the order 0, 2, 1, 3. */
INLINE void butterfly(struct pack *x)
{
    struct pack even_sum = plus(x[0], x[2]);
    struct pack even = minus(x[0], x[2]);
    struct pack odd_sum = plus(x[1], x[3]);
    struct pack odd = minus(x[1], x[3]);

    x[0] = plus(even_sum, odd_sum);
    x[1] = minus(even_sum, odd_sum);
    x[2] = (struct pack){even.re - odd.im, even.im + odd.re};
    x[3] = (struct pack){even.re + odd.im, even.im - odd.re};
}

/* Turns one transform into four of a quarter of its size. */
INLINE void split_in_four(const struct mb_tables *tables, struct pack *values, size_t size)
{
    size_t quarter = size / 4;
    size_t step = MB_SIDE_MAX / size;

    for (size_t i = 0; i < quarter; i++) {
        struct pack *at = values + i;
        struct pack x[4] = {at[0], at[quarter], at[2 * quarter], at[3 * quarter]};

        butterfly(x);
        at[0] = x[0];
        at[quarter] = times_root(x[1], tables->roots[2 * i * step]);
        at[2 * quarter] = times_root(x[2], tables->roots[i * step]);
        at[3 * quarter] = times_root(x[3], tables->roots[3 * i * step]);
    }
}

INLINE void transform_eight(struct pack *x)
{
    const float half = (float)M_SQRT1_2;
    struct pack odd[4];

    UNROLL
    for (int i = 0; i < 4; i++) {
        odd[i] = minus(x[i], x[i + 4]);
        x[i] = plus(x[i], x[i + 4]);
    }
    butterfly(x);
    x[4] = odd[0];
    x[5] = (struct pack){(odd[1].re - odd[1].im) * half, (odd[1].re + odd[1].im) * half};
    x[6] = (struct pack){-odd[2].im, odd[2].re};
    x[7] = (struct pack){(odd[3].re + odd[3].im) * -half, (odd[3].re - odd[3].im) * half};
    butterfly(x + 4);
}

/* In place, for 8 to MB_SIDE_MAX points. output_of() finds its outputs. */
static void transform_lanes(const struct mb_tables *tables, struct pack *values, unsigned bits)
{
    struct pack *end = values + (1U << bits);
    size_t size = 1U << bits;

    for (; size > 8; size /= 4)
        for (struct pack *part = values; part < end; part += size)
            split_in_four(tables, part, size);
    if (size == 8) {
        for (struct pack *part = values; part < end; part += 8)
            transform_eight(part);
    } else {
        for (struct pack *part = values; part < end; part += 4)
            butterfly(part);
    }
}

INLINE struct pack output_of(const struct mb_tables *tables, const struct pack *values,
                             unsigned bits, size_t k)
{
    return values[tables->reversed[k] >> (MB_SIDE_BITS_MAX - bits)];
}

/* Input n is in row n / n_columns. Output k is in row k % n_rows. */
struct matrix {
    const struct mb_tables *tables;
    const struct pack *twiddles;
    struct pack *packs; /* For each pack of rows, by column. */
    unsigned row_bits;
    unsigned column_bits;
    size_t n_rows;
    size_t n_columns;
};

INLINE struct matrix matrix_start(const struct mb_tables *tables, const struct mb_scratch *scratch,
                                  unsigned bits)
{
    return (struct matrix){
        .tables = tables,
        .twiddles = (const struct pack *)tables->twiddles[bits],
        .packs = (struct pack *)scratch->matrix,
        .row_bits = mb_row_bits(bits),
        .column_bits = bits - mb_row_bits(bits),
        .n_rows = 1U << mb_row_bits(bits),
        .n_columns = 1U << (bits - mb_row_bits(bits)),
    };
}

/* Takes LANES columns of the input, from `column` on. It uses `values` up. */
static void matrix_put_columns(const struct matrix *matrix, struct pack *values, size_t column)
{
    const struct pack *twiddles = matrix->twiddles + column / LANES * matrix->n_rows;

    transform_lanes(matrix->tables, values, matrix->row_bits);
    for (size_t row = 0; row < matrix->n_rows; row += LANES) {
        struct pack *to = matrix->packs + row / LANES * matrix->n_columns + column;
        vec re[LANES];
        vec im[LANES];

        UNROLL
        for (int i = 0; i < LANES; i++) {
            struct pack value = output_of(matrix->tables, values, matrix->row_bits, row + i);

            value = times(value, twiddles[row + i]);
            re[i] = value.re;
            im[i] = value.im;
        }
        transpose(re);
        transpose(im);
        UNROLL
        for (int i = 0; i < LANES; i++)
            to[i] = (struct pack){re[i], im[i]};
    }
}

/* Once all columns are in: output_of() these gives outputs `row` + k * n_rows, and on. */
INLINE const struct pack *matrix_finish_rows(const struct matrix *matrix, size_t row)
{
    struct pack *values = matrix->packs + row / LANES * matrix->n_columns;

    transform_lanes(matrix->tables, values, matrix->column_bits);
    return values;
}
