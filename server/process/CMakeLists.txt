adrank_folder(PUBLIC adrank_core_base spdlog::spdlog PRIVATE adrank_allocator absl::time)
