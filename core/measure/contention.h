/* Whether this process has its cores to itself. Samples alone cannot tell: where every call waits for a
 * thread that has lost its core, they are all slow alike.
 *
 * A timing's disturbance is the larger of this and its spread. One that is too disturbed is taken again, up
 * to six times in all and for a minute in a run, and the steadiest is kept. A disturbed probe is never
 * stored. */
#pragma once

/* Gives each thread a few milliseconds of work, and returns how much longer than that they took, as a share
 * of it. 0 with more threads than cores, where they would only measure each other. */
double pt_cpu_contention(int threads);
