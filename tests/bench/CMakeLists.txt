add_executable(time_cpu EXCLUDE_FROM_ALL time_cpu.c)
target_link_libraries(time_cpu PRIVATE pt_measure)
