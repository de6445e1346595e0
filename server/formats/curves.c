#include "formats/curves.h"

static bool read_point(const cJSON *json, pt_curve *curve) {
    double intensity = cJSON_GetNumberValue(pt_json_get(json, "intensity"));
    double gb_s = cJSON_GetNumberValue(pt_json_get(json, "gb_s"));
    if (curve->count == PT_MAX_YARDSTICKS || !(intensity > 0 && gb_s > 0)) return false;
    curve->points[curve->count].intensity = intensity;
    curve->points[curve->count++].bytes_per_s = gb_s * 1e9;
    return true;
}

void pt_curves_read(const cJSON *measured, pt_curve curves[PT_CURVE_KINDS]) {
    for (int kind = 0; kind < PT_CURVE_KINDS; kind++) {
        const cJSON *list = pt_json_get(measured, pt_curve_names[kind]);
        const cJSON *point = list ? list->child : NULL;
        curves[kind].count = 0;
        while (point && read_point(point, &curves[kind])) point = point->next;
        if (point) curves[kind].count = 0;
    }
}

static bool put_curve(cJSON *measured, const char *name, const pt_curve *curve) {
    cJSON *list = cJSON_AddArrayToObject(measured, name);
    bool ok = list;
    for (int i = 0; ok && i < curve->count; i++) {
        cJSON *point = cJSON_CreateObject();
        ok = cJSON_AddItemToArray(list, point) &&
             cJSON_AddNumberToObject(point, "intensity", curve->points[i].intensity) &&
             cJSON_AddNumberToObject(point, "gb_s", curve->points[i].bytes_per_s / 1e9);
    }
    return ok;
}

bool pt_curves_put(cJSON *measured, const pt_curve curves[PT_CURVE_KINDS]) {
    for (int kind = 0; kind < PT_CURVE_KINDS; kind++)
        if (curves[kind].count && !put_curve(measured, pt_curve_names[kind], &curves[kind])) return false;
    return true;
}
