/* Making a task's directory as root, among files that the tasks' user may have planted. */
#pragma once

#include "lib/base/user.h"

/*
 * Makes what is missing of `path`, and gives the last folder to `user` if it is new. From a link
 * that is not root's, or a folder that is the user's, it goes on with the user's rights. What those
 * cannot make is no failure here.
 */
int workdir_prepare(const char *path, const struct user *user);

/*
 * Gives `user` all that root or nobody owns at and below `path`, if one of them owns `path`. No
 * link is followed, and a file that has another name too is left alone.
 */
int workdir_hand_over(const char *path, const struct user *user);
