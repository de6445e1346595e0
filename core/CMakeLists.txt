if(APPLE AND NOT OpenMP_ROOT) # Homebrew keeps libomp off the search path
  execute_process(COMMAND brew --prefix libomp OUTPUT_VARIABLE OpenMP_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(OpenMP REQUIRED COMPONENTS C)

add_subdirectory(base)
add_subdirectory(model)
add_subdirectory(place)
add_subdirectory(cost)
add_subdirectory(serve)
add_subdirectory(train)
add_subdirectory(fit)
if(PT_SANITIZE_THREADS) # kernels run in the worker, on OpenMP, whose barriers ThreadSanitizer cannot see
  add_compile_options(-fno-sanitize=thread)
endif()
add_subdirectory(attention)
add_subdirectory(kernels)
add_subdirectory(measure)
