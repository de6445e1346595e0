add_subdirectory(base)
add_subdirectory(model)
add_subdirectory(cost)
if(PT_SANITIZE_THREADS) # kernels run in the worker, on OpenMP, whose barriers ThreadSanitizer cannot see
  add_compile_options(-fno-sanitize=thread)
endif()
add_subdirectory(attention)
add_subdirectory(measure)
