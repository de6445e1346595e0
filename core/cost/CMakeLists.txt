add_library(pt_cost STATIC arrange.c cost.c deployment.c effort.c estimate.c extent.c formula.c ops.c
                           payoff.c timing.c uploads.c)
target_link_libraries(pt_cost PUBLIC pt_place)
