#include "base/number.h"
#include "cli/command.h"

/* A line for each value. A masked score, which JSON has as null, is an empty cell. */
static void write_csv(pt_out *out, const pt_call *call) {
    pt_out_text(out, "tensor,row,column,value\r\n");
    const cJSON *tensor, *value;
    cJSON_ArrayForEach (tensor, pt_json_get(call->reply, "tensors")) {
        const cJSON *width = cJSON_GetArrayItem(pt_json_get(tensor, "dims"), 1);
        int columns = width ? width->valueint : 1, index = 0;
        cJSON_ArrayForEach (value, pt_json_get(tensor, "data")) {
            char number[PT_NUMBER_BYTES] = "", line[128];
            if (cJSON_IsNumber(value)) pt_number_print(number, value->valuedouble, 15);
            snprintf(line, sizeof line, "%s,%d,%d,%s\r\n", tensor->string, index / columns, index % columns,
                     number);
            pt_out_text(out, line);
            index++;
        }
    }
}

/* clang-format off */
static const pt_section view[] = {
    {.cells = PT_CELLS(
        {"Head",  "{settings.q_len} queries and {settings.kv_len} keys of size {settings.head_dim}"
                  "{settings.causal?, causal}"},
        {"Tile",  "row {settings.query_tile}, column {settings.key_tile} in a grid of {query_tiles} × {key_tiles}"},
        {"Exp",   "{settings.exp}[, of order {settings.order}]; off by at most {error.max_abs_exp} in this tile"},
        {"Error", "at most {error.max_abs} from exact attention; {error.relative} relative"})},
    {.rows = "tensors/*", .cells = PT_CELLS(
        {"Tensor",       "{key}"},
        {"Shape",        "{dims}"},
        {"First values", "{data}"})},
    {0},
};

const pt_command pt_trace_command = {
    "trace", "step through flash attention, one tile at a time",
    .about = "Runs flash attention for one head and stops at a tile. The table shows the start of each tensor; --json "
             "and --csv have all of them, and --format tar has raw files for testing hardware.",
    .usage = "[FLAG]...",
    .examples = {"trace --q-len 128 --key-tile 1 --exp reduced --order 3",
                 "trace --input-format f16 --format tar > trace.tar"},
    .method = PT_POST, .path = "/attention/trace",
    .display = {view, .write_csv = write_csv},
};
/* clang-format on */
