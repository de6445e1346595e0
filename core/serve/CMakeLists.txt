file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(pt_serve STATIC ${sources})
target_link_libraries(pt_serve PUBLIC pt_cost)
