add_library(pt_attention STATIC pages.c problem.c reference.c trace.c trace_inputs.c)
target_link_libraries(pt_attention PUBLIC pt_base)

add_subdirectory(cpu)
add_subdirectory(webgpu)
add_subdirectory(operator)
