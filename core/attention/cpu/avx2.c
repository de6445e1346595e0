#include "attention/cpu/body/isa/avx2.h"

#include "attention/cpu/body/isa_body.h"

const pt_isa pt_isa_avx2 = PT_ISA("avx2");
