/* Why a training run cannot happen. */
#pragma once

#include "train/memory.h"

/* Refuses a split that cannot even be laid out. That of the tensors is placement's to refuse. */
bool pt_check_training_split(const pt_trainee *trainee, const pt_training *run, pt_error *error);

/* What stands in the way of a run that can still be costed. A set has a bit for each. */
typedef enum {
    PT_OBSTACLE_PRECISION,  /* the device lacks that arithmetic */
    PT_OBSTACLE_ZERO_STAGE, /* the framework lacks these two */
    PT_OBSTACLE_VIRTUAL_STAGES,
    PT_OBSTACLE_BATCH,        /* it is no whole number of rounds */
    PT_OBSTACLE_INTERLEAVING, /* virtual stages need a micro-batch for every stage */
    PT_OBSTACLE_BUBBLE,       /* the stages idle too much for the speed that was given */
    PT_OBSTACLE_MEMORY,
    PT_OBSTACLE_HOST_MEMORY,
    PT_OBSTACLE_COUNT
} pt_training_obstacle;

enum {
    PT_BATCH_OBSTACLES = 1 << PT_OBSTACLE_BATCH | 1 << PT_OBSTACLE_INTERLEAVING | 1 << PT_OBSTACLE_BUBBLE,
    PT_MEMORY_OBSTACLES = 1 << PT_OBSTACLE_MEMORY | 1 << PT_OBSTACLE_HOST_MEMORY,
};

/* `busy_share` is the least of each step that the devices must work; 0 if no speed is claimed. */
unsigned pt_schedule_obstacles(const pt_cluster *cluster, const pt_training *run, double busy_share);
unsigned pt_memory_obstacles(const pt_cluster *cluster, const pt_training *run,
                             const pt_training_memory *memory);

/* The share of a device that a forecast of memory is often wrong by. */
#define PT_TRAINING_HEADROOM 0.1

/* Whether it leaves less than that free. */
bool pt_training_is_tight(const pt_cluster *cluster, const pt_training *run,
                          const pt_training_memory *memory);
