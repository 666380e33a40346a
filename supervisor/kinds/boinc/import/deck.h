/* From BOINC's device numbers, which count within one vendor, to the cards of a profile. */
#pragma once

#include "supervisor/kinds/boinc/import/survey.h"

#define DECK_SIZE_MAX 64

/* Sets of cards are bits, by place in the deck. */
struct deck {
    struct {
        char id[sizeof(struct pci_text)];
        const char *type; /* NULL: any. */
        int device;
    } cards[DECK_SIZE_MAX];
    size_t n_cards;
    bool is_assumed; /* No card is known, so each device number is taken for an index. */
    bool order_is_assumed;
};

struct deck deck_new(struct survey *survey);

uint64_t deck_all(const struct deck *deck);

/* The cards that it means. What is doubtful or means none is noted. */
uint64_t deck_find(const struct deck *deck, struct survey *survey,
                   const struct exclusion *exclusion);

/* Allocates their IDs, with spaces between them. */
char *deck_list(const struct deck *deck, uint64_t cards);
