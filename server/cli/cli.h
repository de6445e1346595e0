/* The command line. command.h says what a command is made of. */
#pragma once

/* Returns the exit status: 0, 1 after a failure, 2 after a mistake in the arguments or the files, or 128 plus
 * the signal that stopped a benchmark. */
int pt_cli_run(int argc, char **argv);
