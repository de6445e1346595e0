/* Putting a question to a handler with no server between, and showing the answer. */
#pragma once

#include "cli/command.h"

/* `reply` arrives zeroed; release its `out` even after a failure. */
bool pt_call_route(pt_app *app, const char *path, pt_request request, pt_reply *reply, pt_error *error);

/* Checks the choice of output, and opens the data folder that the call names. Close `app` even after a
 * failure. */
bool pt_call_open(const pt_call *call, pt_app_use use, pt_app *app, pt_error *error);

/* Adds to the call's fields those members of a JSON object that were not given. */
bool pt_call_default(pt_call *call, const char *json, pt_error *error);

/* What to call the device that a request is about. It is borrowed from `fields`. */
const char *pt_asked_device(const cJSON *fields);

/* Writes the reply to the call's output as a table, JSON or CSV, and keeps it for its warnings. */
bool pt_call_show(pt_call *call, const pt_display *display, const pt_reply *reply, pt_error *error);

/* All three. The request's fields are the call's. */
bool pt_ask_at(pt_call *call, pt_app_use use, const char *path, pt_request request, const pt_display *display,
               pt_error *error);

/* The command's own question, which stores nothing. */
bool pt_ask(pt_call *call, pt_error *error);

enum { PT_ITEM_PATH_BYTES = 2 * PT_MAX_ID_BYTES };

/* The command's path, then its option `id`, then `action`. */
bool pt_call_item_path(const pt_call *call, const char *action, char path[PT_ITEM_PATH_BYTES],
                       pt_error *error);

/* Like pt_ask, but with the option `id`, that one item of the list. */
bool pt_ask_list_or_item(pt_call *call, const pt_display *item, pt_error *error);

/* A display's `write_csv`, for a reply with `settings`. Each row gets them, so that the file stands alone. */
void pt_write_csv_with_settings(pt_out *out, const pt_call *call);
