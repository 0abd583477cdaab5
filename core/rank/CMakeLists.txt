adrank_folder(PUBLIC adrank_core_model PRIVATE hwy::hwy)
