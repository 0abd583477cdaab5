adrank_folder(PUBLIC adrank_core_base adrank_messages PRIVATE absl::strings)
