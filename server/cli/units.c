#include "cli/units.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    double factor, step;
    const char *suffixes[10];
} scales[] = {
    {"price", 1, 1, {""}},
    {"percent", 100, 1, {"%"}},
    {"seconds", 1e9, 1000, {" ns", " µs", " ms", " s"}},
    {"bytes", 1, 1024, {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"}},
    {"count", 1, 1000, {"", "K", "M", "B", "T"}},
    {"flops",
     1,
     1000,
     {" FLOP", " kFLOP", " MFLOP", " GFLOP", " TFLOP", " PFLOP", " EFLOP", " ZFLOP", " YFLOP"}},
};

static void put_number(pt_out *out, double value, bool is_whole, const char *suffix) {
    char text[32];
    double size = fabs(value);
    int decimals = size >= 99.95 || is_whole ? 0 : 2 - (int)floor(log10(size * 1.0005));
    bool is_plain = decimals <= 5 && size < 1e15;
    snprintf(text, sizeof text, is_plain ? "%.*f" : "%.*e", is_plain ? decimals : 2, value);
    size_t sign = *text == '-', digits = strspn(text + sign, "0123456789");
    for (size_t i = 0; text[i]; i++) {
        if (i > sign && i < sign + digits && (sign + digits - i) % 3 == 0) pt_out_text(out, ",");
        pt_out_bytes(out, &text[i], 1);
    }
    pt_out_text(out, suffix);
}

static void put_scaled(pt_out *out, double value, const char *unit) {
    size_t i = 0;
    while (i < PT_COUNT(scales) && strcmp(scales[i].name, unit) != 0) i++;
    assert(i < PT_COUNT(scales));
    const char *const *suffix = scales[i].suffixes;
    for (value *= scales[i].factor; suffix[1] && fabs(value) >= scales[i].step - 0.5; suffix++)
        value /= scales[i].step;
    put_number(out, value, false, *suffix);
}

void pt_put_quantity(pt_out *out, double value, const char *unit) {
    bool is_length = strcmp(unit, "length") == 0;
    if (value == 0)
        pt_out_text(out, "0");
    else if (strcmp(unit, "seconds") == 0 && value >= 120)
        put_number(out, value / (value >= 7200 ? 3600 : 60), false, value >= 7200 ? " h" : " min");
    else if (strcmp(unit, "plain") == 0)
        pt_out_format(out, "%.15g", value);
    else if (strcmp(unit, "share") == 0)
        pt_out_format(out, "%.1f%%", 100 * value);
    else if (strcmp(unit, "inverse") == 0)
        put_number(out, 1 / value, false, "");
    else if (is_length && fmod(value, 1 << 20) == 0)
        put_number(out, value / (1 << 20), true, "M");
    else if (is_length && fmod(value, 1 << 10) == 0)
        put_number(out, value / (1 << 10), true, "K");
    else if (is_length || !*unit)
        put_number(out, value, value == floor(value), "");
    else
        put_scaled(out, value, unit);
}
