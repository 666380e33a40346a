/* Which device a worker takes from a driver's list. */
#include "tests/unit/support/unit.h"

#include "kernels/runtime/device_api.h"

#define CARD(domain, bus)                                               \
    {                                                                   \
        .has_pci = true, .has_pci_domain = true, .pci = { domain, bus } \
    }
#define CARD_WITHOUT_DOMAIN(bus)           \
    {                                      \
        .has_pci = true, .pci = { 0, bus } \
    }

static const struct device_identity devices[] = {
    {.type = DEVICE_TYPE_CPU},
    CARD(1, 2),
    CARD(0, 2),
    CARD_WITHOUT_DOMAIN(2),
    CARD_WITHOUT_DOMAIN(7),
    CARD_WITHOUT_DOMAIN(7),
    CARD_WITHOUT_DOMAIN(9),
    {.type = DEVICE_TYPE_GPU},
};

/* An index, or -1. */
static int choose(struct device_choice choice)
{
    struct device_search search = {.choice = &choice};

    for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
        device_search_offer(&search, &devices[i], i);
    return device_search_end(&search, "OpenCL", NULL) == 0 ? (int)search.index : -1;
}

static int choose_card(uint32_t domain, uint8_t bus)
{
    return choose((struct device_choice){.rule = CHOOSE_CARD, .pci = {domain, bus}});
}

TEST(the_domain_tells_cards_apart)
{
    assert_int_equal(choose_card(1, 2), 1);
    assert_int_equal(choose_card(0, 2), 2);
}

TEST(a_card_without_a_domain_is_taken_only_if_no_other_could_be_meant)
{
    assert_int_equal(choose_card(3, 9), 6);
    assert_int_equal(choose_card(0, 7), -1);
}

TEST(a_device_without_an_address_is_never_the_card_asked_for)
{
    assert_int_equal(choose_card(0, 0), -1);
}

TEST(the_first_card_is_the_first_in_pci_order)
{
    assert_int_equal(choose((struct device_choice){.rule = CHOOSE_FIRST}), 2);
    assert_int_equal(choose((struct device_choice){.rule = CHOOSE_CPU}), 0);
}
