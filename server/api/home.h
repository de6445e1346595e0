/* A scenario's home machine: its host, its further cards, and how they share the layers. */
#pragma once

#include "api/scenario.h"

/* Looks up the host, the main device and the other cards. */
bool pt_home_equip(pt_scenario *scenario, const cJSON *hardware, pt_error *error);

/* Looks up the host alone, if there is one. */
bool pt_home_read_host(pt_scenario *scenario, pt_error *error);

/* After that: whether a request's `hardware` stands for the host alone. */
bool pt_home_means_host(const pt_scenario *scenario, const cJSON *hardware);

/* Whether the home engine should run it, none being named, in place of the device's usual one. */
bool pt_home_wants_engine(const pt_scenario *scenario, pt_packing packing);

/* Once the main pool has its engine: fills the other pools, and refuses what that engine cannot place. */
bool pt_home_settle(pt_scenario *scenario, pt_error *error);
