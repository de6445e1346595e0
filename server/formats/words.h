/* Figures as they stand in a sentence. */
#pragma once

enum { PT_SPELT_BYTES = 32 };

/* 12,345, or three digits of a small number. Returns `text`. */
const char *pt_spell(double value, char text[PT_SPELT_BYTES]);
