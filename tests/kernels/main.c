/* Checks the case table on the instruction sets that are named, or on all that this CPU has, and on the bf16
 * units that go with them. */
#include <stdio.h>

#include "attention_cases.h"

static bool report(const char *name, bool right, const pt_error *error) {
    printf("%s: %s\n", name, right ? "every case is right" : error->text);
    return right;
}

int main(int count, char **words) {
    pt_error error;
    int failures = !report("plain bf16", check_bf16_cases("portable", &plain_bf16_unit, &error), &error);
    const char *isa;
    for (int i = 0; (isa = count > 1 ? words[i + 1] : pt_cpu_isa_name(i)); i++) {
        failures += !report(isa, check_attention_cases(isa, &error), &error);
        pt_bf16_units units = pt_bf16_units_of(isa);
        for (int u = 0; u < units.count; u++)
            failures += !report(units.at[u]->name, check_bf16_cases(isa, units.at[u], &error), &error);
    }
    return failures;
}
