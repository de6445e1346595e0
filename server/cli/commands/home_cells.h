/* Templates (template.h) for a machine with a host, which several commands' views share. */
#pragma once

/* In llama.cpp's terms. */
#define PT_PLACED(of)                                                                                        \
    "{" of "offload.gpu_layers} of {" of "offload.all_layers} layers on the GPU"                             \
    "[, split {" of "offload.tensor_split}][; the experts of {" of "offload.cpu_moe_layers} on the host]"    \
    "; micro-batches of {" of "offload.chunk_tokens}"

/* clang-format off */
#define PT_OFFLOAD_COLUMNS                                                                                   \
    {"-ngl",   "{offload.gpu_layers}"},                                                                      \
    {"-ncmoe", "{offload.cpu_moe_layers}"}

#define PT_REMEDY_COLUMNS                                                                                    \
    {"It would run", "{summary}{tight?, narrowly|}"},                                                        \
    {"Tokens/s",     "{tokens_per_s}"},                                                                      \
    {" With",        "[ --weights {changes.weights}][ --context {changes.context:plain}]"                    \
                     "[ --batch {changes.batch:plain}][ --host {changes.host}]"                              \
                     "[ --host-memory-gib {changes.host_memory_gib:plain}]"                                  \
                     "[ --tensor-parallel {changes.tensor_parallel}]"                                        \
                     "[ --pipeline-parallel {changes.pipeline_parallel}]"                                    \
                     "[ --kv {changes.kv}][ --prompt-tokens {changes.prompt_tokens:plain}]"                  \
                     "[ (no --gpu-layers){changes.gpu_layers:null}]"                                         \
                     "[ (no --cpu-moe-layers){changes.cpu_moe_layers:null}]"                                 \
                     "[ (no --tensor-split){changes.tensor_split:null}]"}
/* clang-format on */
