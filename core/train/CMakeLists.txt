add_library(pt_train STATIC cluster.c deadline.c flops.c framework.c memory.c nemo.c nemo_model.c obstacle.c pipeline.c
                            run.c search.c step_time.c tally.c traffic.c work.c)
target_link_libraries(pt_train PUBLIC pt_cost)
