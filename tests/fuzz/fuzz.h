/* What the fuzz targets share: ways to call the API, and the properties that every answer must have. A
 * property that fails aborts, which libFuzzer reports with its input. */
#pragma once

#include "api/api.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *format, ...) PT_PRINTF(1, 2);

/* With no data folder, so that nothing is stored. */
pt_app *fuzz_app(void);

/* A refusal is the input's fault, and says why. */
void fuzz_check_refusal(const pt_error *error);

/* A reply is JSON in UTF-8 whose figures are numbers. The caller deletes it. */
cJSON *fuzz_check_reply(const pt_out *out);

/* A run's parts add up and its bands hold its figures, and what is offered in its place works when asked for.
 */
void fuzz_check_training(const cJSON *fields, const cJSON *reply);

/* Posts to a route and checks what comes of it. The caller deletes the reply; NULL if it is a refusal or not
 * JSON. */
cJSON *fuzz_post(const char *path, const cJSON *fields, const char *body, size_t size);

/* Posts each member of {"/route": {...}} that one of the NULL-ended `paths` names. */
void fuzz_post_members(const char *const *paths, const uint8_t *data, size_t size);

/* Reads a model's file. Its spec must read back as the same model, which is then costed. */
void fuzz_model_file(const uint8_t *data, size_t size);
