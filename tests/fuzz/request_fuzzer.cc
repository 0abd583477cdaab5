// Rank and Bill on any bytes that parse, with their promises about money checked.
#include "core/biller.h"
#include "core/model_file.h"
#include "core/ranker.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace adrank;
  static const Snapshot snapshot = {std::make_shared<IndexedModel>(
      *ReadModel(ADRANK_SOURCE_DIR "/tests/data/model-v1.bin"), TokenCodec())};
  static Ranker ranker;
  static Biller biller;
  v1::RankRequest rank;
  v1::RankResponse ranked;
  if (rank.ParseFromArray(data, static_cast<int>(size)) &&
      ranker.Rank(snapshot, rank, ranked).ok()) {
    for (const v1::Winner& winner : ranked.winners()) {
      if (winner.price_micros() < 1 ||
          winner.price_micros() > rank.bids_micros(static_cast<int>(winner.index())))
        std::abort();
    }
  }
  v1::BillRequest bill;
  if (!bill.ParseFromArray(data, static_cast<int>(size)) || !Biller::Check(snapshot, bill).ok())
    return 0;
  for (const v1::Click& click : bill.clicks()) {
    v1::Charge charge;
    if (!biller.Bill(snapshot, bill.policy(), click, charge).ok()) continue;
    if (charge.charge_micros() < 0 || charge.charge_micros() > click.cpc_micros()) std::abort();
  }
  return 0;
}
