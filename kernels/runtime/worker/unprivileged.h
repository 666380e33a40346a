/* A worker that root starts computes as the tasks' user. */
#pragma once

#include "kernels/runtime/worker/invocation.h"

/* Call it once the operands are read, and before any driver or host code is loaded. */
int unprivileged_enter(struct worker_invocation *invocation, char **error);
