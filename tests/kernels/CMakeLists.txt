set(PT_TESTED_ISAS "" CACHE STRING "Instruction sets for the kernel test; empty for all that the CPU has")

add_executable(test_kernels main.c attention_cases.c plain_bf16.c)
set_source_files_properties(plain_bf16.c PROPERTIES COMPILE_DEFINITIONS PT_KEEP_LOOPS)
target_link_libraries(test_kernels PRIVATE pt_cpu)
add_test(NAME kernels COMMAND test_kernels ${PT_TESTED_ISAS})
set_tests_properties(kernels PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive) # it runs more threads than cores

add_executable(test_projection test_projection.c)
target_link_libraries(test_projection PRIVATE pt_cpu)
add_test(NAME kernels_projection COMMAND test_projection ${PT_TESTED_ISAS})

add_executable(test_step test_step.c ../unit/token_models.c)
target_link_libraries(test_step PRIVATE pt_token)
add_test(NAME kernels_step COMMAND test_step ${PT_TESTED_ISAS})
set_tests_properties(kernels_step PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
