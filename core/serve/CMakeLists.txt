add_library(pt_serve STATIC capacity.c search.c serving.c)
target_link_libraries(pt_serve PUBLIC pt_cost)
