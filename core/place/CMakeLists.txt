add_library(pt_place STATIC allocation.c allocator.c constants.c deal.c defaults.c driver.c engine.c hardware.c
            layout.c memory.c need.c obstacle.c offload.c placement.c)
target_link_libraries(pt_place PUBLIC pt_model)
