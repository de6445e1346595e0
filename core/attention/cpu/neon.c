#include "attention/cpu/body/isa/neon.h"

#include "attention/cpu/body/isa_body.h"

const pt_isa pt_isa_neon = PT_ISA("neon");
