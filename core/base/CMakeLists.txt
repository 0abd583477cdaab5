adrank_folder(
  PUBLIC absl::flat_hash_map absl::function_ref absl::statusor fmt::fmt protobuf::libprotobuf
  PRIVATE absl::cleanup absl::strings OpenSSL::Crypto simdjson::simdjson)
