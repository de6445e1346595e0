#include "formats/traffic/date.h"

#include <ctype.h>
#include <time.h>

/* Passes the digits after a decimal point or comma. */
static double fraction_at(const char **at) {
    double digits = 0, scale = 1;
    if (**at != '.' && **at != ',') return 0;
    for (++*at; isdigit((unsigned char)**at); ++*at) {
        digits = 10 * digits + (**at - '0');
        scale *= 10;
    }
    return digits / scale;
}

bool pt_read_date(const char *text, double *seconds) {
    struct tm date = {0}, zone = {0};
    const char *at = strptime(text, "%Y-%m-%d", &date);
    if (!at) at = strptime(text, "%Y/%m/%d", &date);
    if (at) at = strptime(at + (*at == 'T'), " %H:%M:%S", &date);
    if (!at) return false;
    double fraction = fraction_at(&at);
    if (*at) at = strptime(at, " %z", &zone);
    *seconds = (double)(timegm(&date) - zone.tm_gmtoff) + fraction;
    return at && !*at;
}
