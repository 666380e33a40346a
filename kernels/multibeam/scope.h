/* What a search of one pair can be narrowed to. */
#pragma once

#include "kernels/multibeam/device/layout.h"
#include "kernels/multibeam/findings.h"

struct mb_scope {
    uint32_t kinds;       /* 1 << kind. */
    uint32_t bin_classes; /* 1 << class, for pulses. */
};

#define MB_SCOPE_ALL ((struct mb_scope){(1U << MB_KINDS) - 1, UINT32_MAX})

static inline bool mb_scope_has(struct mb_scope scope, enum mb_kind kind)
{
    return scope.kinds >> kind & 1;
}
