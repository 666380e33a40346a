/* Which card BOINC meant. */
#include "supervisor/kinds/boinc/import/deck.h"

#include <stdio.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/boinc/names.h"

/* People write a number such as 99 to exclude nothing. */
#define ASSUMED_CARDS 32

static void add_card(struct deck *deck, const char *id, const char *type, int device)
{
    if (deck->n_cards == DECK_SIZE_MAX)
        return;
    snprintf(deck->cards[deck->n_cards].id, sizeof(deck->cards[0].id), "%s", id);
    deck->cards[deck->n_cards].type = type;
    deck->cards[deck->n_cards++].device = device;
}

static int count_type(const struct deck *deck, const char *type)
{
    int count = 0;

    for (size_t i = 0; i < deck->n_cards; i++)
        count += text_same(deck->cards[i].type, type);
    return count;
}

/* Its first place there, or `n_cuda_order`. */
static size_t cuda_number_of(const struct survey *survey, struct pci_address pci)
{
    size_t i = 0;

    while (i < survey->n_cuda_order && !pci_equal(survey->cuda_order[i], pci))
        i++;
    return i;
}

static bool cuda_order_fits(const struct survey *survey)
{
    for (size_t i = 0; i < survey->n_cuda_order; i++)
        if (cuda_number_of(survey, survey->cuda_order[i]) != i ||
            (survey->rig->n_gpus > 0 && !rig_find_gpu(survey->rig, survey->cuda_order[i])))
            return false;
    return survey->n_cuda_order > 0;
}

struct deck deck_new(struct survey *survey)
{
    const struct rig *rig = survey->rig;
    bool has_order = cuda_order_fits(survey);
    struct deck deck = {0};

    for (size_t i = 0; has_order && i < survey->n_cuda_order; i++)
        add_card(&deck, pci_text(survey->cuda_order[i]).text, boinc_gpu_type("nvidia"), (int)i);
    for (size_t i = 0; i < rig->n_gpus; i++) {
        const struct gpu *gpu = &rig->gpus[i];
        const char *type = boinc_gpu_type(gpu_vendor_name(gpu->vendor));

        if (has_order && cuda_number_of(survey, gpu->pci) < survey->n_cuda_order)
            continue;
        deck.order_is_assumed |= count_type(&deck, type) > 0;
        add_card(&deck, pci_text(gpu->pci).text, type, count_type(&deck, type));
    }
    if (MAX(rig->n_gpus, has_order ? survey->n_cuda_order : 0) > DECK_SIZE_MAX)
        survey_note(survey, &survey->left_out, NULL, "the settings of cards after the first %d",
                    DECK_SIZE_MAX);
    deck.is_assumed = deck.n_cards == 0;
    for (int i = 0; deck.is_assumed && i < ASSUMED_CARDS; i++) {
        CLEANUP(freep) char *id = xasprintf("%d", i);

        add_card(&deck, id, NULL, i);
    }
    return deck;
}

uint64_t deck_all(const struct deck *deck)
{
    return UINT64_MAX >> (DECK_SIZE_MAX - deck->n_cards);
}

uint64_t deck_find(const struct deck *deck, struct survey *survey,
                   const struct exclusion *exclusion)
{
    bool names_one = exclusion->device != ANY_DEVICE;
    uint64_t cards = 0;

    /* Projects' preferences refuse vendors that a rig does not have, which says nothing of it. */
    if (deck->is_assumed && exclusion->type && !names_one) {
        survey_note(survey, &survey->left_out, NULL,
                    "keeping a project off all %s cards, since no card is known; use --hardware",
                    exclusion->type);
        return 0;
    }
    for (size_t i = 0; i < deck->n_cards; i++)
        if ((!exclusion->type || !deck->cards[i].type ||
             text_equal(exclusion->type, deck->cards[i].type)) &&
            (!names_one || exclusion->device == deck->cards[i].device))
            cards |= UINT64_C(1) << i;
    if (names_one && !cards)
        survey_note(survey, &survey->left_out, NULL, "%s device %d, which this rig does not have",
                    exclusion->type ?: "GPU", exclusion->device);
    else if (names_one && deck->is_assumed)
        survey_note(survey, &survey->remarks, NULL,
                    "no card is known here, so BOINC's device numbers are taken for indexes; they "
                    "count within one vendor, so import on the rig or with --hardware to be sure");
    else if (names_one && deck->order_is_assumed)
        survey_note(
            survey, &survey->remarks, NULL,
            "BOINC numbers each vendor's cards in that vendor's order, taken here to be PCI "
            "order; CUDA puts the fastest first, so check cards that differ");
    return cards;
}

char *deck_list(const struct deck *deck, uint64_t cards)
{
    char *list = xstrdup("");

    for (size_t i = 0; i < deck->n_cards; i++)
        if (cards >> i & 1)
            text_append(&list, "%s%s", *list ? " " : "", deck->cards[i].id);
    return list;
}
