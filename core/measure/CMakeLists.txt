add_library(pt_measure STATIC bench.c contention.c curve.c cpu_bench.c cpu_probe.c cpu_workload.c limits.c
                              operator_cpu.c operator_workload.c)
target_link_libraries(pt_measure PUBLIC pt_operator pt_cpu_step)

add_library(pt_gpu_measure STATIC gpu_bench.c gpu_probe.c gpu_timing.c operator_gpu.c token_gpu.c)
target_link_libraries(pt_gpu_measure PUBLIC pt_token pt_gpu_step)

add_library(pt_token STATIC token_cpu.c token_graph.c token_nodes.c token_result.c token_support.c)
target_link_libraries(pt_token PUBLIC pt_measure pt_model)
