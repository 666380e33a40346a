/*
 * Work units of our own making, so that a rig can be tested and tuned without anyone's data.
 *
 *   small, full          A few pairs, with one signal of each kind at a known place. The first
 *                        has an eighth of the samples.
 *   drifting, tracking   Noise, with the settings of a real unit of that class.
 */
#pragma once

/* Allocates the text of a unit's file. NULL if there is none of that name. */
char *mb_sample_make(const char *name);
