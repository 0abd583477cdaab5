// Rank without a server: an ad server that links adrank::core reads the model file itself.
//
//   adrank-embedded model.bin
#include <iostream>

#include "core/model/model_file.h"
#include "core/service/ranker.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const absl::StatusOr<adrank::v1::Model> model = adrank::ReadModel(argv[1]);
  if (!model.ok()) {
    std::cerr << model.status().message() << '\n';
    return 1;
  }
  const adrank::Snapshot snapshot = {
      std::make_shared<adrank::IndexedModel>(*model, adrank::TokenCodec())};

  adrank::v1::RankRequest request;
  request.set_app_id("news");
  for (const auto& [ad_id, bid_micros] : {std::pair("a1", 500'000), {"a2", 510'000}}) {
    request.add_ad_ids(ad_id);
    request.add_bids_micros(bid_micros);
    request.add_click_probabilities(0.02);
  }
  adrank::Ranker ranker;  // One per thread, reused.
  adrank::v1::RankResponse response;
  if (!ranker.Rank(snapshot, request, response).ok()) return 1;
  for (const adrank::v1::Winner& winner : response.winners()) {
    std::cout << "Showing " << request.ad_ids(static_cast<int>(winner.index())) << " at "
              << winner.price_micros() << " micros a click\n";
  }
}
