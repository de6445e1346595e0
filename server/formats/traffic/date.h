#pragma once

#include <stdbool.h>

/* Seconds since 1970, of "2024-05-10 14:30:00". A T may stand for the space, and a fraction and a zone may
 * follow; with no zone it is UTC. False if it is no such date. */
bool pt_read_date(const char *text, double *seconds);
