adrank_library(adrank_core
  address.cc
  app_table.cc
  auction.cc
  auction_price.cc
  biller.cc
  billing_token.cc
  charge.cc
  dwell_mixture.cc
  ecpi_scan.cc
  feature_scorer.cc
  file.cc
  hide_rates.cc
  json.cc
  model_check.cc
  model_file.cc
  policy.cc
  ranker.cc
  text.cc)
target_link_libraries(adrank_core
  PUBLIC adrank_messages absl::flat_hash_map absl::function_ref absl::statusor fmt::fmt
  PRIVATE absl::cleanup absl::strings hwy::hwy nlohmann_json::nlohmann_json PkgConfig::adrank_sodium)
