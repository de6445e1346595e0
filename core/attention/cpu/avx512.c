#include "attention/cpu/body/isa/avx512.h"

#include "attention/cpu/body/isa_body.h"

const pt_isa pt_isa_avx512 = PT_ISA("avx512");
