#include "attention/cpu/body/isa/portable.h"

#include "attention/cpu/body/isa_body.h"

const pt_isa pt_isa_portable = PT_ISA("portable");
