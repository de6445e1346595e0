/* A template is text with holes for the members of a row (rows.h):
 *
 *     {key}            text, a bare number, or the start of a list of numbers
 *     {key|other}      text, or `other` if there is none
 *     {key:unit}       a number in one of the units of units.h
 *     {key:words}      a name in plain words: first_token_seconds is "first token time"
 *     {key:sentences}  a list of them, with no commas between
 *     {key?yes|no}     one of two texts, by a boolean
 *     {key:if}         nothing, but it is missing unless the boolean is true
 *     {key:null}       the same, unless the member is null
 *     [text]           left out if a hole in it is missing, empty or zero
 */
#pragma once

#include "formats/json_in.h"
#include "formats/json_out.h"

/* Writes nothing if a hole outside brackets is missing. Returns whether the first hole held a number. */
bool pt_template_fill(pt_out *out, const char *template, const cJSON *row);
