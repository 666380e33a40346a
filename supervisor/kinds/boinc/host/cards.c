/* Counting cards. */
#include "supervisor/kinds/boinc/host/cards.h"

#include "lib/base/text.h"
#include "lib/boinc/names.h"

static const struct {
    const char *vendor;
    const char *element;
} kinds[] = {{"nvidia", "coproc_cuda"}, {"amd", "coproc_ati"}, {"intel", "coproc_intel_gpu"}};

const char *cards_type(size_t index)
{
    return index < ARRAY_SIZE(kinds) ? boinc_gpu_type(kinds[index].vendor) : NULL;
}

int cards_found(const struct xml *state, const char *type)
{
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (text_equal(cards_type(i), type))
            return xml_integer(xml_find(xml_find(state, "coprocs"), kinds[i].element), "count");
    return 0;
}

bool cards_are_confused(const struct order *order, const struct xml *state, const char *type)
{
    int found = cards_found(state, type);
    int ordered = order_count_cards(order, type);

    /* CUDA ends its list at the first card that it cannot find, so the others keep their numbers.
     */
    if (text_equal(type, boinc_gpu_type("nvidia")))
        return found > ordered;
    return found > 0 && found != ordered;
}

bool card_is_missed(const struct card *card, const struct xml *state)
{
    return cards_found(state, card->type) <= card->device;
}
