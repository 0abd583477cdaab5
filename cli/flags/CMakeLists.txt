adrank_folder(PUBLIC adrank_core_base PRIVATE CLI11::CLI11)
