#include "cost/formula.h"

#include <string.h>

#include "base/number.h"

/* A file whose layers all differ would otherwise fill the page. */
enum { MAX_TERMS = 4 };

static const char *const units[PT_PER_COUNT] = {"step", "sequence", "token", "key",
                                                "pair", "expert",   "output"};
static const char *const traffic_labels[PT_TRAFFIC_COUNT] = {"of weights", "of cache", "of activations"};

typedef struct {
    char *text;
    size_t length;
} line;

static inline void put(line *out, const char *text) {
    size_t length = strlen(text);
    if (out->length + length >= PT_FORMULA_BYTES) return;
    memcpy(out->text + out->length, text, length + 1);
    out->length += length;
}

static void put_number(line *out, const char *before, double value, const char *label) {
    char text[PT_NUMBER_BYTES];
    pt_number_print(text, value, 6);
    put(out, before);
    put(out, text);
    if (*label) put(out, " ");
    put(out, label);
}

static void put_extent(line *out, const char *before, const pt_extent *extent, pt_per per) {
    put_number(out, before, extent->per[per], units[per]);
    if (extent->per[per] != 1) put(out, "s");
}

static void put_flops(line *out, const pt_op *op, const pt_extent *extent) {
    if (!op->factors[0].label) {
        put(out, "0");
        return;
    }
    put_number(out, "", op->count * op->scope.copies, "");
    put_extent(out, " × ", extent, op->flops_per);
    bool fused = op->softmax_flops > 0;
    for (const pt_factor *factor = op->factors; factor->label; factor++)
        put_number(out, fused && factor == op->factors ? " × (" : " × ", factor->value, factor->label);
    if (fused) put_number(out, " + ", op->softmax_flops, "softmax)");
}

static void put_bytes(line *out, const pt_op *op, const pt_extent *extent) {
    put_number(out, "", op->count, "");
    if (op->devices > 1) put_number(out, " × ", op->devices, "devices");
    const char *before = " × (";
    for (int traffic = 0; traffic < PT_TRAFFIC_COUNT; traffic++)
        for (pt_per per = 0; per < PT_PER_COUNT; per++) {
            if (op->bytes[traffic][per] == 0) continue;
            put_extent(out, before, extent, per);
            put_number(out, " × ", op->bytes[traffic][per], traffic_labels[traffic]);
            before = " + ";
        }
    put(out, before[1] == '+' ? ")" : " × 0");
}

void pt_row_formula(const pt_ops *ops, int row, pt_run run, char out[PT_FORMULA_BYTES]) {
    line formula = {out, 0};
    unsigned kinds = pt_step_kinds(run.from);
    for (int bytes = 0; bytes < 2; bytes++) {
        put(&formula, bytes ? "; bytes = " : "FLOPs = ");
        int terms = 0;
        for (const pt_op *op = ops->at; op < ops->at + ops->count; op++) {
            if (op->row != row || !pt_op_runs(op, kinds)) continue;
            if (++terms > MAX_TERMS) continue;
            pt_extent extent = pt_extent_of(&run, &op->scope);
            if (terms > 1) put(&formula, " + ");
            if (bytes)
                put_bytes(&formula, op, &extent);
            else
                put_flops(&formula, op, &extent);
        }
        if (terms > MAX_TERMS) put_number(&formula, " + ", terms - MAX_TERMS, "more like these");
        if (run.yield > 0) put_number(&formula, ", shared among ", run.yield, "tokens");
    }
}
