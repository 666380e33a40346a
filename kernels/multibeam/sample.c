/* Noise from a hash, tones and an echo on top, and all of it quantised and encoded like a real
 * unit. */
#include "kernels/multibeam/sample.h"

#include <complex.h>
#include <math.h>

#include "kernels/multibeam/payload.h"
#include "lib/base/alloc.h"
#include "lib/base/embedded.h"
#include "lib/base/text.h"

#define SECONDS 107.3741824
#define OUTER_LEVEL 0.98 /* In standard deviations: where a 2-bit sample takes its outer value. */
#define GROUPS_PER_LINE 16

#define ECHO_BLOCK 5 /* Of 8. */
#define ECHO_SAMPLES 1000
#define ECHO_POWER 70

extern const struct embedded_file multibeam_sources[];

static const struct recipe {
    const char *name;
    uint32_t nsamples;
    bool has_signals;
    double degrees;
} recipes[] = {
    {"small", MB_SAMPLES_MAX / 8, true, 0.444},
    {"full", MB_SAMPLES_MAX, true, 0.444},
    {"drifting", MB_SAMPLES_MAX, false, 0.444},
    {"tracking", MB_SAMPLES_MAX, false, 0.009},
};

/* A tone that is on in some of the blocks of one length. */
static const struct tone {
    double band;  /* Its frequency, as a share of the sample rate. */
    double drift; /* Hz/s. */
    double power; /* In its bin, in means of the noise. */
    uint32_t n_blocks;
    uint32_t first;
    uint32_t period;
    uint32_t count;
    double sigma; /* Unless 0, it swells and fades around block `first`, in place of repeating. */
} tones[] = {
    {0.125, 1.99840144, 100, 8, 3, 1, 1, 0},     /* A spike. */
    {0.25, -7.99360578, 27, 64, 20, 1, 1, 3.06}, /* A Gaussian. */
    {-0.125, 0, 7, 4096, 2340, 39, 12, 0},       /* A pulse. */
    {-0.3125, 0, 20, 4096, 1200, 70, 3, 0},      /* A triplet. */
};

/* The sum of four uniform numbers from SplitMix64, scaled to a standard deviation of 1. */
static double noise_at(uint64_t index)
{
    uint64_t bits = (index + 1) * UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    bits ^= bits >> 31;

    uint64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return ((double)sum / 0xffff - 2) * sqrt(3);
}

static double tone_power(const struct tone *tone, uint32_t block)
{
    double offset = (double)block - tone->first;

    if (tone->sigma > 0)
        return fabs(offset) > 4 * tone->sigma
                   ? 0
                   : tone->power * exp(-0.693 * offset * offset / (tone->sigma * tone->sigma));
    if (offset < 0 || offset >= tone->count * tone->period)
        return 0;
    return (block - tone->first) % tone->period == 0 ? tone->power : 0;
}

static double complex signals_at(uint32_t nsamples, uint32_t n)
{
    double seconds = n * SECONDS / nsamples;
    double complex sum = 0;

    for (const struct tone *tone = tones; tone < tones + ARRAY_SIZE(tones); tone++) {
        uint32_t length = nsamples / tone->n_blocks;
        double power = tone_power(tone, n / length);
        double turns = tone->band * n + tone->drift * seconds * seconds / 2;

        if (power > 0)
            sum +=
                sqrt(2 * power / length) * cexp(mb_complex(0, -2 * M_PI * (turns - floor(turns))));
    }
    if (n / (nsamples / 8) == ECHO_BLOCK)
        sum += sqrt(ECHO_POWER * 8.0 / nsamples) *
               mb_complex(noise_at(2 * (n - ECHO_SAMPLES)), noise_at(2 * (n - ECHO_SAMPLES) + 1));
    return sum;
}

static unsigned quantise(double value)
{
    return (value > -OUTER_LEVEL) + (value > 0) + (value > OUTER_LEVEL);
}

/* Four samples to a word, the earliest lowest, and a word's high byte first. */
static uint8_t byte_at(const struct recipe *recipe, uint32_t index)
{
    unsigned byte = 0;

    for (uint32_t i = 0; i < 2; i++) {
        uint32_t n = 2 * (index ^ 1) + i;
        double complex value = mb_complex(noise_at(2 * n), noise_at(2 * n + 1));

        if (recipe->has_signals && n < recipe->nsamples)
            value += signals_at(recipe->nsamples, n);
        byte |= (quantise(creal(value)) << 2 | quantise(cimag(value))) << 4 * i;
    }
    return (uint8_t)byte;
}

static void write_data(FILE *stream, const struct recipe *recipe)
{
    uint32_t n_groups = (recipe->nsamples / 2 + 2) / 3;

    fprintf(stream, "<data length=%u encoding=\"x-setiathome\">",
            4 * n_groups + (n_groups + GROUPS_PER_LINE - 1) / GROUPS_PER_LINE + 1);
    for (uint32_t i = 0; i < n_groups; i++) {
        uint32_t group = byte_at(recipe, 3 * i) | byte_at(recipe, 3 * i + 1) << 8 |
                         byte_at(recipe, 3 * i + 2) << 16;

        if (i % GROUPS_PER_LINE == 0)
            putc_unlocked('\n', stream);
        for (int digit = 0; digit < 4; digit++)
            putc_unlocked(' ' + (int)(group >> 6 * digit & 63), stream);
    }
    fputs("\n</data>\n", stream);
}

static void write_chirps(FILE *stream, double limit, uint32_t lengths)
{
    fprintf(stream,
            "<chirp_parameter_t>\n<chirp_limit>%g</chirp_limit>\n"
            "<fft_len_flags>%u</fft_len_flags>\n</chirp_parameter_t>\n",
            limit, lengths);
}

/* With signals: the lengths of the tones and two more, at steps that give three chirps at most. */
static void write_analysis(FILE *stream, const struct recipe *recipe)
{
    uint32_t n = recipe->nsamples;
    uint32_t lengths =
        recipe->has_signals ? n / 8 | n / 64 | n / 512 | n / 4096 | n / 16384 : 262136;

    fprintf(stream,
            "<analysis_cfg>\n%s<autocorr_fftlen>%u</autocorr_fftlen>\n<pulse_max>%d</pulse_max>\n"
            "<chirp_resolution>%g</chirp_resolution>\n"
            "<analysis_fft_lengths>%u</analysis_fft_lengths>\n<chirps>\n",
            embedded_find(multibeam_sources, "sample-settings.txt")->bytes, n / 8,
            recipe->has_signals ? 1024 : 40960, recipe->has_signals ? 360 : 0.1665, lengths);
    write_chirps(stream, recipe->has_signals ? 2.5 : 30, lengths);
    write_chirps(stream, recipe->has_signals ? 9 : 100, lengths & (n / 16 - 1));
    fputs("</chirps>\n</analysis_cfg>\n", stream);
}

static void write_header(FILE *stream, const struct recipe *recipe)
{
    fprintf(
        stream,
        "<workunit_header>\n<name>crunchbox.%s</name>\n<group_info>\n<data_desc>\n"
        "<true_angle_range>%g</true_angle_range>\n<time_recorded_jd>2451545</time_recorded_jd>\n"
        "<nsamples>%u</nsamples>\n<coords>\n",
        recipe->name, recipe->degrees, recipe->nsamples);
    for (int end = 0; end < 2; end++)
        fprintf(stream,
                "<coordinate_t>\n<time>%.7f</time>\n<ra>%g</ra>\n<dec>0</dec>\n</coordinate_t>\n",
                2451545 + end * SECONDS / 86400, 12 + end * recipe->degrees / 15);
    fputs(
        "</coords>\n</data_desc>\n"
        "<receiver_cfg>\n<beam_width>0.05</beam_width>\n<center_freq>1420</center_freq>\n"
        "</receiver_cfg>\n<splitter_cfg>\n<data_type>encoded</data_type>\n<ifft_len>1</ifft_len>\n"
        "<wu_bits_per_sample>4</wu_bits_per_sample>\n</splitter_cfg>\n",
        stream);
    write_analysis(stream, recipe);
    fprintf(stream,
            "</group_info>\n<subband_desc>\n<center>1420000000</center>\n<base>1420000000</base>\n"
            "<sample_rate>%.14g</sample_rate>\n</subband_desc>\n</workunit_header>\n",
            recipe->nsamples / SECONDS);
}

char *mb_sample_make(const char *name)
{
    const struct recipe *recipe = recipes;
    char *text;
    size_t size;

    while (!text_equal(recipe->name, name))
        if (++recipe == recipes + ARRAY_SIZE(recipes))
            return NULL;

    FILE *stream = xopen_memstream(&text, &size);
    fputs("<workunit>\n", stream);
    write_header(stream, recipe);
    write_data(stream, recipe);
    fputs("</workunit>\n", stream);
    fclose(stream);
    return text;
}
