#include "formats/curves.h"

static bool read_point(const cJSON *json, pt_curve *curve) {
    double intensity = cJSON_GetNumberValue(pt_json_get(json, "intensity"));
    double gb_s = cJSON_GetNumberValue(pt_json_get(json, "gb_s"));
    if (curve->count == PT_MAX_YARDSTICKS || !(intensity > 0 && gb_s > 0)) return false;
    curve->points[curve->count].intensity = intensity;
    curve->points[curve->count++].bytes_per_s = gb_s * 1e9;
    return true;
}

void pt_curves_read(const cJSON *profile, pt_curve curves[PT_CURVE_KINDS]) {
    for (int kind = 0; kind < PT_CURVE_KINDS; kind++) {
        const cJSON *list = pt_json_get(pt_json_get(profile, "measured"), pt_curve_names[kind]);
        const cJSON *point = list ? list->child : NULL;
        curves[kind].count = 0;
        while (point && read_point(point, &curves[kind])) point = point->next;
        if (point) curves[kind].count = 0;
    }
}

bool pt_curve_put(cJSON *profile, int kind, const pt_curve *curve, pt_error *error) {
    cJSON *measured = (cJSON *)pt_json_get(profile, "measured");
    if (!cJSON_IsObject(measured)) measured = cJSON_AddObjectToObject(profile, "measured");
    cJSON_DeleteItemFromObjectCaseSensitive(measured, pt_curve_names[kind]);
    cJSON *list = cJSON_AddArrayToObject(measured, pt_curve_names[kind]);
    bool ok = list;
    for (int i = 0; ok && i < curve->count; i++) {
        cJSON *point = cJSON_CreateObject();
        ok = cJSON_AddItemToArray(list, point) &&
             cJSON_AddNumberToObject(point, "intensity", curve->points[i].intensity) &&
             cJSON_AddNumberToObject(point, "gb_s", curve->points[i].bytes_per_s / 1e9);
    }
    return ok || pt_fail_memory(error);
}
