add_library(pt_cost STATIC deployment.c engine.c estimate.c extent.c fit.c formula.c hardware.c memory.c ops.c
  plan.c serving.c step.c timing.c
  nemo.c training.c training_memory.c)
target_link_libraries(pt_cost PUBLIC pt_model)
