/* Checks the case table on the instruction sets that are named, or on all that this CPU has. */
#include <stdio.h>

#include "attention_cases.h"

int main(int count, char **words) {
    int failures = 0;
    const char *isa;
    for (int i = 0; (isa = count > 1 ? words[i + 1] : pt_cpu_isa_name(i)); i++) {
        pt_error error;
        bool right = check_attention_cases(isa, &error);
        printf("%s: %s\n", isa, right ? "every case is right" : error.text);
        failures += !right;
    }
    return failures;
}
