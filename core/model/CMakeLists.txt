add_library(pt_model STATIC draft.c latent.c mixes.c model.c overrides.c quantise.c tensors.c validate.c windows.c)
target_link_libraries(pt_model PUBLIC pt_base)
