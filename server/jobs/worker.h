/* `pertoken worker`: the process in which kernels run. It takes orders (see protocol.h) until its server
 * goes. */
#pragma once

#include "base/error.h"

bool pt_worker_serve(pt_error *error);
