/* The route that lists the engines and their constants. */
#include "api/app.h"
#include "api/catalog.h"
#include "api/documents.h"
#include "api/handlers.h"
#include "formats/engine_fit.h"
#include "place/defaults.h"

/* The file holds only the fitted constants; the reply has the held ones too. */
static bool write_fits(const pt_app *app, const pt_engine_traits *traits, pt_out *out, pt_error *error) {
    const cJSON *fits = pt_json_get(pt_json_get(app->fitted, "engines"), traits->id), *fit;
    pt_out_object(out, "fits");
    cJSON_ArrayForEach (fit, fits) {
        pt_engine engine = pt_engine_unfitted(traits);
        if (!pt_engine_fit_read(fit, PT_DEVICE_FIT, &engine, error)) return false;
        pt_out_object(out, fit->string);
        pt_out_tree(out, "rows", pt_json_get(fit, "rows"));
        pt_out_tree(out, "devices", pt_json_get(fit, "devices"));
        pt_engine_fit_write(out, &engine, PT_DEVICE_FIT, PT_ALL_CONSTANTS);
        pt_out_end(out);
    }
    pt_out_end(out);
    return true;
}

static void write_fitted(pt_out *out, const char *key, unsigned on) {
    pt_out_array(out, key);
    for (int i = 0; i < PT_CONSTANT_COUNT; i++)
        if (pt_constants[i].fitted & on) pt_out_plain(out, NULL, pt_constants[i].name);
    pt_out_end(out);
}

static void write_meanings(pt_out *out) {
    pt_out_object(out, "constants");
    for (int i = 0; i < PT_CONSTANT_COUNT; i++) pt_out_string(out, pt_constants[i].name, pt_constants[i].doc);
    pt_out_end(out);
    write_fitted(out, "fitted", PT_ON_GPUS);
    write_fitted(out, "fitted_on_hosts", PT_ON_HOSTS);
}

bool pt_api_engines(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    pt_pool usual = {0};
    if (!pt_request_is_plain(request, error) || !pt_hardware_resolve(app, NULL, &usual.hardware, error))
        return false;
    pt_out *out = &reply->out;
    pt_out_object(out, NULL);
    pt_out_array(out, "engines");
    for (const pt_engine_traits *traits = pt_engines; traits->id; traits++) {
        pt_out_object(out, NULL);
        pt_out_string(out, "id", traits->id);
        pt_out_string(out, "summary", traits->summary);
        pt_out_bool(out, "uses_host", traits->uses_host);
        usual.engine.traits = traits;
        if (!traits->is_roofline) {
            pt_out_number(out, "chunk_tokens", pt_default_chunk(&usual));
            if (!write_fits(app, traits, out, error)) return false;
        }
        pt_out_end(out);
    }
    bool ok = pt_documents_finish_list(app, &pt_calibration_type, NULL, out, error);
    write_meanings(out);
    pt_out_end(out);
    return ok;
}
