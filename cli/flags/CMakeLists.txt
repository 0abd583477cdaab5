adrank_folder(PUBLIC adrank_core_base PRIVATE absl::cord CLI11::CLI11)
