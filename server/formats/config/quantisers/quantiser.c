#include "formats/config/quantisers/quantiser.h"

#include <math.h>
#include <strings.h>

double pt_setting_number(const cJSON *settings, const char *key, double fallback) {
    const cJSON *value = pt_json_get(settings, key);
    return cJSON_IsNumber(value) ? value->valuedouble : fallback;
}

bool pt_setting_is(const cJSON *settings, const char *key, const char *text) {
    return strcasecmp(pt_json_text(settings, key, ""), text) == 0;
}

pt_format pt_scaled_by(pt_type type, double group) {
    return pt_format_grouped(type, group >= 1 ? (int)fmin(group, PT_MAX_GROUP) : PT_GROUP_ROW);
}

pt_format pt_scaled_by_blocks(pt_type type, const cJSON *sides) {
    if (cJSON_GetArraySize(sides) != 2) return pt_format_of(type);
    return pt_scaled_by(type, (double)sides->child->valueint * sides->child->next->valueint);
}

pt_format pt_integers(pt_assigner *a, pt_type type, double bits, double group) {
    if (bits >= 16) return a->wide;
    if (bits < 1 || bits > 8 || bits != floor(bits)) pt_assigner_give_up(a, "integers of %g bits", bits);
    return pt_format_with_bits(pt_scaled_by(type, group), bits);
}

const cJSON *pt_last(const cJSON *list) {
    const cJSON *entry = list ? list->child : NULL;
    while (entry && entry->next) entry = entry->next;
    return entry;
}

const cJSON *pt_before(const cJSON *list, const cJSON *entry) {
    return entry == list->child ? NULL : entry->prev;
}
