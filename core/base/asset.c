#include "base/asset.h"

#include <string.h>

const pt_asset *pt_asset_find(const pt_asset *table, const char *name) {
    for (; table->name; table++)
        if (strcmp(table->name, name) == 0) return table;
    return NULL;
}
