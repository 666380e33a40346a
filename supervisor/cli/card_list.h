/* The cards that `--gpus` names. */
#pragma once

#include "supervisor/hardware/rig.h"
#include "supervisor/profile/gpu_id.h"

/* Fails unless each ID names one card of the rig. */
int card_list_check(const struct gpu_choice *choice, const struct rig *rig, char **error);

/* A card that is only remembered is not among "all". */
bool card_list_has(const struct gpu_choice *choice, const struct gpu *gpu);
