add_library(pt_fit STATIC calibration.c descent.c fit.c observation.c study.c training_study.c)
target_link_libraries(pt_fit PUBLIC pt_serve pt_train PRIVATE OpenMP::OpenMP_C)
