add_library(pt_fit STATIC calibration.c descent.c fit.c observation.c study.c)
target_link_libraries(pt_fit PUBLIC pt_serve PRIVATE OpenMP::OpenMP_C)
