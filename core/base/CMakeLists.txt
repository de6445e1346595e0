add_library(pt_base STATIC asset.c clock.c error.c format.c marks.c names.c number.c statistics.c)
target_include_directories(pt_base PUBLIC ..)
target_link_libraries(pt_base PUBLIC m)
