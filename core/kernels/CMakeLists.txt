add_library(pt_kernels STATIC blocks.c check.c check_head.c graph.c inputs.c seeded.c)
target_link_libraries(pt_kernels PUBLIC pt_attention OpenMP::OpenMP_C)

add_subdirectory(cpu)
add_subdirectory(webgpu)
