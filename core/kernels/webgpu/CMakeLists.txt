add_library(pt_gpu_step STATIC nodes.c product.c reads.c step.c tensors.c)
target_link_libraries(pt_gpu_step PUBLIC pt_kernels pt_webgpu)
pt_folder_entries(shaders "${CMAKE_CURRENT_SOURCE_DIR}/shaders" *.wgsl)
pt_embed(pt_gpu_step pt_gpu_step_shader_files ${shaders})
