option(PT_SIMDE "Emulate AVX-512 with SIMDe, to test that back end on any CPU" OFF)

if(APPLE AND NOT OpenMP_ROOT) # Homebrew keeps libomp off the search path
  execute_process(COMMAND brew --prefix libomp OUTPUT_VARIABLE OpenMP_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(OpenMP REQUIRED COMPONENTS C)

# Only an instruction set's own file gets its flags, so the binary starts on any CPU of its architecture.
add_library(pt_cpu STATIC cpu.c isa.c machine.c portable.c)
target_link_libraries(pt_cpu PUBLIC pt_attention OpenMP::OpenMP_C)
target_compile_options(pt_cpu PRIVATE -g1) # tracking variables through unrolled loops doubles the build time
if(PT_SANITIZE)
  target_compile_definitions(pt_cpu PRIVATE PT_KEEP_LOOPS)
endif()
if(PT_SIMDE)
  target_sources(pt_cpu PRIVATE avx512.c)
  target_compile_definitions(pt_cpu PRIVATE PT_SIMDE)
  target_include_directories(pt_cpu SYSTEM PRIVATE "${PROJECT_SOURCE_DIR}/tests/kernels/simde")
  target_compile_options(pt_cpu PRIVATE -Wno-psabi -DSIMDE_NO_NATIVE)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  target_sources(pt_cpu PRIVATE avx2.c avx512.c)
  set_source_files_properties(avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
  set_source_files_properties(avx512.c PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_sources(pt_cpu PRIVATE neon.c)
endif()
