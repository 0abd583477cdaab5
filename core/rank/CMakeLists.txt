adrank_folder(PUBLIC adrank_core_model PRIVATE hwy::hwy)
# Without this, position-independent code may not inline one of our functions into another.
target_compile_options(adrank_core_rank PRIVATE -fno-semantic-interposition)
