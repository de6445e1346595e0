#pragma once

/* Seconds from an arbitrary start. Never steps back. */
double pt_clock_seconds(void);
