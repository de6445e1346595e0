add_library(pt_place STATIC constants.c engine.c hardware.c memory.c placement.c)
target_link_libraries(pt_place PUBLIC pt_model)
