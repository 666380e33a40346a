/*
 * Known answers. The quick ones were worked out a step at a time, with Python's integers. The long
 * one is a window on which other people's kernels agree.
 */
#include "kernels/collatz/answers.h"

const struct kernel_class collatz_classes[] = {
    {"all", "{\"start\": \"2361183241434822606848\", \"count\": \"1125899906842624\"}"},
    {0},
};

static const struct window_answer {
    const char *name;
    const char *start;
    const char *count;
    int max_delay;
    const char *first_n;
    int ties;
    const char *sum_delay;
    const char *sum_delay_sq;
} quick_answers[] = {
    /* A whole block, which merges, between ragged ends, which do not. One path reaches 2^139. */
    {"a block near 2^71", "2358909599867979431636", "1049276", 1630, "2358909599867980429759", 1,
     "497551089", "248658285185"},
    {"up to 2^96", "79228162514264337593543949337", "1000", 1461, "79228162514264337593543949340",
     237, "1003053", "1085322543"},
    {"from 1", "1", "1000", 178, "871", 1, "59542", "5214174"},
};

json_t *collatz_answers(const struct kernel *kernel)
{
    json_t *answers = json_array();

    for (size_t i = 0; i < ARRAY_SIZE(quick_answers); i++) {
        const struct window_answer *row = &quick_answers[i];

        json_array_append_new(
            answers,
            json_pack("{s:s, s:b, s:{s:s, s:s}, s:{s:i, s:s, s:i, s:s, s:s}}", "name", row->name,
                      "quick", true, "unit", "start", row->start, "count", row->count, "result",
                      "max_delay", row->max_delay, "first_n", row->first_n, "ties", row->ties,
                      "sum_delay", row->sum_delay, "sum_delay_sq", row->sum_delay_sq));
    }
    /* Enough to fill a card, as real work does. */
    json_array_append_new(
        answers, json_pack("{s:s, s:b, s:{s:s, s:s}, s:{s:i, s:s, s:s}}", "name", "2^32 from 2^71",
                           "gpu_only", true, "unit", "start", "2361183241434822606848", "count",
                           "4294967296", "result", "max_delay", 1436, "first_n",
                           "2361183241436429926375", "sum_delay", "2373532288248"));
    return answers;
}
