/* What /training and its searches write of a run. */
#pragma once

#include "api/training/question.h"
#include "train/flops.h"
#include "train/search.h"

/* The question's own run. */
pt_trial_run pt_training_trial(const pt_training_question *question);

void pt_write_forecast(pt_out *out, const pt_training_question *question, const pt_trial_run *trial);
void pt_write_training_memory(pt_out *out, const pt_cluster *cluster, const pt_trial_run *trial);

/* These write `changes` and `summary`: all the fields of a layout; and those that turn the question's run
 * into another. `weights` names a new format for frozen ones, or is NULL. */
void pt_write_layout(pt_out *out, const pt_training *run);
void pt_write_run_changes(pt_out *out, const pt_training_question *question, const pt_training *to,
                          const char *weights);

/* Writes `obstacles`, from a set of them. `hfu` is of the speed that was given. */
void pt_write_obstacles(pt_out *out, const pt_training_question *question, const pt_trial_run *trial,
                        unsigned obstacles, double hfu);

/* The same as sentences, for obstacles that need no trial to tell. */
void pt_explain_obstacles(pt_out *words, const pt_training_question *question, unsigned obstacles);

/* Writes `remedies`: the nearest runs that have none of those obstacles. It takes the question's turn. */
bool pt_write_training_remedies(pt_out *out, pt_training_question *question, unsigned obstacles,
                                pt_error *error);
