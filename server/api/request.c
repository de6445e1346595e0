#include "api/api.h"

bool pt_request_is_plain(const pt_request *request, pt_error *error) {
    static const pt_field none[] = {{0}};
    char nothing;
    return pt_fields_read(request->fields, "", none, &nothing, error);
}
