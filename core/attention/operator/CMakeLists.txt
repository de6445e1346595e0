add_library(pt_operator STATIC on_cpu.c on_gpu.c operator.c)
target_link_libraries(pt_operator PUBLIC pt_cpu pt_webgpu)
