/* What /training and its searches write of a run. */
#pragma once

#include "api/training/question.h"
#include "train/flops.h"
#include "train/search.h"

/* The question's own run. */
pt_trial_run pt_training_trial(const pt_training_question *question);

void pt_write_forecast(pt_out *out, const pt_training_question *question, const pt_trial_run *trial);
void pt_write_training_memory(pt_out *out, const pt_cluster *cluster, const pt_trial_run *trial);

/* The object of fields that turn the question's run into this one, or with `whole` all those of its layout.
 * Then the same changes in words, as `summary`. `weights` names a new format for frozen ones, or is NULL. */
void pt_write_run_changes(pt_out *out, const pt_training_question *question, const pt_training *to,
                          const char *weights, bool whole);

/* Writes `obstacles`, from a set of them. `hfu` is of the speed that was given. */
void pt_write_obstacles(pt_out *out, const pt_training_question *question, const pt_trial_run *trial,
                        unsigned obstacles, double hfu);

/* The same as sentences, for obstacles that need no trial to tell. */
void pt_explain_obstacles(pt_out *words, const pt_training_question *question, unsigned obstacles);

/* Writes `remedies`: the nearest runs that have none of those obstacles. It takes the question's turn. */
bool pt_write_training_remedies(pt_out *out, pt_training_question *question, unsigned obstacles,
                                pt_error *error);
