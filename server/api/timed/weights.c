/* How a run's weights were stored. A GGUF's label is only what its maker chose, and many files mix in wider
 * tensors, so the size decides how many bytes a step read. */
#include <math.h>

#include "api/timed/checks.h"
#include "base/names.h"
#include "fit/observation.h"

/* As factors of the stated size. Markdown's rounding alone may come to 1%. */
static const double SAME_SIZE = 1.015, LIKE_SIZE = 1.3;

/* From the narrowest of ggml's formats to f32. */
static const double FEWEST_BITS = 1.1, MOST_BITS = 32.5;

/* What stands in for a label that is unknown or untrue. */
static const char *const ladder[] = {"f32",    "f16",    "q8_0", "q6_k",   "q5_k_m",
                                     "q4_k_m", "q3_k_m", "q2_k", "iq2_xs", "iq1_s"};

static double factor_between(double a, double b) {
    return fmax(a / b, b / a);
}

static double bytes_of(const pt_model *model) {
    return pt_model_total(model).weight_bytes;
}

static double routed_bytes_of(const pt_model *model) {
    double bytes = 0;
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        pt_tensors tensors;
        pt_block_tensors(model, at.block, &tensors);
        for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++)
            if (pt_role_is_routed(tensor->role)) bytes += pt_tensor_bytes(at.block, tensor);
    }
    return bytes;
}

static bool store_as(pt_scenario *s, int scheme, pt_error *error) {
    if (scheme == s->given.weights) return true;
    s->given.weights = scheme;
    return pt_scenario_reshape(s, error);
}

/* `trial` is a copy of the model, which this changes. */
static double misfit(pt_model *trial, int scheme, double bytes) {
    pt_model_quantise(trial, scheme);
    return factor_between(bytes_of(trial), bytes);
}

static int scheme_for_size(pt_model *trial, int label, double bytes) {
    /* Makers leave MXFP4 experts as they came, whatever they call the file. */
    int native = pt_name_index(pt_scheme_names, "mxfp4_moe"), nearest = 0;
    if (pt_model_has_mxfp4_experts(trial) && misfit(trial, native, bytes) < LIKE_SIZE) return native;
    if (label && misfit(trial, label, bytes) < LIKE_SIZE) return label;
    double least = INFINITY;
    for (size_t i = 0; i < PT_COUNT(ladder); i++) {
        int scheme = pt_name_index(pt_scheme_names, ladder[i]);
        double factor = misfit(trial, scheme, bytes);
        if (factor < least) least = factor, nearest = scheme;
    }
    return nearest;
}

/* Makers spend spare bits first on the tensors that every token reads, and take none from MXFP4 experts. */
static void scale_reads(pt_scenario *s, double bytes, bool is_as_labelled) {
    double own = bytes_of(s->model), routed = routed_bytes_of(s->model), shared = own - routed;
    double shared_scale = bytes / own;
    if (routed > 0 && (pt_model_has_mxfp4_experts(s->model) || (is_as_labelled && bytes > own)))
        shared_scale = fmin(fmax((bytes - routed) / shared, 0.5), 2);
    pt_scale_weight_reads(&s->deployment, shared_scale,
                          routed > 0 ? (bytes - shared_scale * shared) / routed : 1);
}

static bool check_bits(const pt_stated *stated, const pt_model *model, double bits, pt_error *error) {
    return (bits >= FEWEST_BITS && bits <= MOST_BITS) ||
           pt_fail(error, PT_INVALID,
                   "the timed file's size is %.3g GiB, which for %s is %.3g bits a weight; no format has "
                   "that, so "
                   "choose the model that was timed",
                   (double)stated->weight_bytes / PT_GIB, model->name, bits);
}

static void warn_of_size(const pt_stated *stated, const pt_scenario *s, pt_warnings *warnings) {
    pt_warn(warnings,
            "The timed file's size is %.3g GiB, and its label %s. The fit is to that size, in formats like "
            "those of "
            "%s, which takes %.3g GiB.",
            (double)stated->weight_bytes / PT_GIB,
            stated->scheme ? "does not come to that" : "is no known format",
            pt_scheme_names[s->given.weights], bytes_of(s->model) / PT_GIB);
    if (routed_bytes_of(s->model) > 0)
        pt_warn(warnings,
                "How much of that size is experts is a guess. Give the GGUF as the model to settle it.");
}

static bool settle_size(const pt_stated *stated, pt_scenario *s, double *bytes, pt_warnings *warnings,
                        pt_error *error) {
    /* Parameters beyond the model's are a draft layer or a second copy of the head, which no step reads. */
    double parameters = pt_model_total(s->model).parameters;
    *bytes = (double)stated->weight_bytes * parameters / fmax(parameters, (double)stated->parameters);
    if (!check_bits(stated, s->model, 8 * *bytes / parameters, error)) return false;
    /* A GGUF's own header knows each tensor's format. */
    bool is_own_file = pt_model_packing(s->model) == PT_PACKING_GGUF && !(s->given.weights && stated->scheme);
    if (is_own_file && factor_between(bytes_of(s->model), *bytes) < SAME_SIZE) return true;

    pt_model *trial = pt_model_copy(s->model);
    if (!trial) return pt_fail_memory(error);
    int label = stated->scheme ? stated->scheme : s->given.weights,
        scheme = scheme_for_size(trial, label, *bytes);
    pt_model_free(trial);
    if (!store_as(s, scheme, error)) return false;
    bool is_same_size = factor_between(bytes_of(s->model), *bytes) < SAME_SIZE;
    if (is_same_size && scheme == label) return true;
    if (!is_same_size) scale_reads(s, *bytes, scheme == label);
    warn_of_size(stated, s, warnings);
    return true;
}

/* A server's model says by its name how it is quantised, but its config.json knows better. */
static bool settle_label(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    const char *label = pt_scheme_names[stated->scheme];
    if (stated->tool != PT_TOOL_SERVING) return store_as(s, stated->scheme, error);
    if (s->given.weights && s->given.weights != stated->scheme)
        return pt_fail(error, PT_UNSUPPORTED, "the weights that were timed are %s, but `weights` is %s",
                       label, pt_scheme_names[s->given.weights]);
    if (s->given.weights || pt_format_is_quantised(s->own_format)) return true;
    pt_warn(warnings, "The file says that its weights are %s, and they are fitted as that.", label);
    return store_as(s, stated->scheme, error);
}

static double held_at(const pt_placement *p, pt_place site) {
    double bytes = 0;
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        if (pt_same_devices(part->place, site))
            bytes += part->count * fmin(part->held.weight_bytes, part->weight_bytes);
    return bytes;
}

/* Some drivers spill to the host without a word, and a host reads from the disk what it cannot hold. Engines
 * may keep the embedding on the host anyway. */
static bool check_room(const pt_scenario *s, double bytes, pt_error *error) {
    const pt_placement *p = &s->deployment.placement;
    for (const pt_place *site = p->sites; pt_judges_room(s) && site < p->sites + p->site_count; site++) {
        const pt_hardware *hardware = &p->setup.pools[site->pool].hardware;
        double held = held_at(p, *site) * bytes / bytes_of(s->model);
        if (held > hardware->memory_bytes && hardware->memory_bytes > 0)
            return pt_fail(
                error, PT_UNSUPPORTED, "%.3g GiB of weights do not fit in the %.3g GiB of %s, so %s",
                held / PT_GIB, hardware->memory_bytes / PT_GIB, hardware->name,
                hardware->is_cpu ? PT_HOST_OVERFLOWED
                                 : "the run had other `weights`, more devices, or a part on the host");
    }
    return true;
}

bool pt_settle_timed_weights(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings,
                             pt_error *error) {
    if (stated->tool == PT_TOOL_NONE) return true;
    double bytes;
    if (stated->weight_bytes)
        return settle_size(stated, s, &bytes, warnings, error) && check_room(s, bytes, error);
    if (stated->scheme && !settle_label(stated, s, warnings, error)) return false;
    bool is_known =
        stated->tool == PT_TOOL_SERVING || s->given.weights || pt_model_packing(s->model) == PT_PACKING_GGUF;
    if (!is_known)
        return pt_fail(error, PT_INVALID,
                       "the file gives neither a known format nor a size for its weights; set `weights`");
    return check_room(s, bytes_of(s->model), error);
}
