# Without PT_FUZZ the targets are only compiled, so that they keep up with the code and the linters see them.
add_custom_target(fuzzers)

# pt_fuzzer(NAME SOURCE...) builds NAME.c with the checks; scripts/fuzz runs it.
function(pt_fuzzer name)
  if(PT_FUZZ)
    add_executable(fuzz_${name} ${name}.c checks.c training_checks.c ${ARGN})
    target_compile_options(fuzz_${name} PRIVATE -fno-sanitize=fuzzer-no-link) # their own paths are no progress
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.c checks.c training_checks.c ${ARGN})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE pt_api)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

pt_fuzzer(config mutator.c)
pt_fuzzer(gguf)
pt_fuzzer(scenario mutator.c)
pt_fuzzer(tensor mutator.c)
pt_fuzzer(measurement mutator.c)
pt_fuzzer(trace)
target_link_options(fuzz_scenario PRIVATE LINKER:--wrap=pt_queue_submit)
target_link_options(fuzz_tensor PRIVATE LINKER:--wrap=pt_kernel_call_run LINKER:--wrap=pt_queue_check_target)
