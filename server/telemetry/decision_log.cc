#include "server/telemetry/decision_log.h"

#include <fmt/chrono.h>
#include <spdlog/spdlog.h>

#include <tuple>

#include "core/base/text.h"
#include "core/model/feature_json.h"
#include "server/process/threads.h"

namespace adrank {
namespace {

// Several auctions of the largest size, or thousands of usual ones.
constexpr size_t kRingBytes = 4 << 20;
constexpr std::string_view kColumns =
    "auction_id,app_id,floor_micros,date,request_id,policy,model_version,"
    "ad_id,advertiser_id,bid_micros,p_click,slot,price_micros,floor_cpm_micros,"
    "bid_type,p_conversion,candidate_floor_micros,first_price,priority,exclusion_group,"
    "hide_propensity,user_features,ad_features\n";

// A candidate's entry in an optional array, or an empty cell if the request had no such array.
template <typename Array>
std::string CellOf(const Array& array, int position) {
  return array.empty() ? "" : fmt::format("{}", +array[position]);
}

}  // namespace

DecisionSampler::DecisionSampler(double sample)
    : sample_(sample), random_(std::random_device()()), until_next_(DrawGap()), ring_(kRingBytes) {}

bool DecisionSampler::Observe(const v1::RankRequest& request, const v1::RankResponse& response,
                              const Settings& settings) {
  if (until_next_-- > 0) return true;
  until_next_ = DrawGap();
  const Header header = {static_cast<uint32_t>(request.ByteSizeLong()),
                         static_cast<uint32_t>(response.ByteSizeLong()), settings.auction};
  if (ring_.write_available() < sizeof(header) + header.request_bytes + header.response_bytes) {
    return false;
  }
  record_.assign(reinterpret_cast<const char*>(&header), sizeof(header));
  std::ignore = request.AppendToString(&record_);
  std::ignore = response.AppendToString(&record_);
  // One push, so that the writer sees the whole record or none of it.
  ring_.push(record_.data(), record_.size());
  return true;
}

DecisionLog::DecisionLog(DecisionLogOptions options)
    : options_(std::move(options)),
      process_name_(fmt::format("{:08x}", std::random_device()())),
      files_(options_.folder, process_name_, std::string(kColumns), options_.max_mebibytes << 20) {}

absl::Status DecisionLog::Start() {
  // A full disk is no reason not to serve.
  if (const absl::Status status = files_.Open(); !absl::IsResourceExhausted(status)) {
    ADRANK_RETURN_IF_ERROR(At("--decision-log", status));
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    MakeIdleThread("decision-log");
    for (bool last = false; !last;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      last = stop.stop_requested();
      for (DecisionSampler& sampler : samplers_) Drain(sampler);
    }
  });
  return absl::OkStatus();
}

void DecisionLog::Drain(DecisionSampler& sampler) {
  std::string bytes(sampler.ring_.read_available(), 0);
  sampler.ring_.pop(bytes.data(), bytes.size());
  v1::RankRequest request;
  v1::RankResponse response;
  std::string rows;
  for (size_t at = 0; at < bytes.size();) {
    DecisionSampler::Header header = {};
    std::memcpy(&header, &bytes[at], sizeof(header));
    at += sizeof(header);
    std::ignore = request.ParseFromArray(&bytes[at], static_cast<int>(header.request_bytes));
    at += header.request_bytes;
    std::ignore = response.ParseFromArray(&bytes[at], static_cast<int>(header.response_bytes));
    at += header.response_bytes;

    rows.clear();
    AppendRows(request, response, header.settings, rows);
    const absl::Status status = files_.Append(rows);
    ++(status.ok() ? written_ : lost_);
    if (!status.ok()) ReportLoss(status);
  }
}

void DecisionLog::ReportLoss(const absl::Status& status) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_report_) return;
  next_report_ = now + std::chrono::minutes(1);
  spdlog::error("the decision log is losing auctions: {}", MessageOf(status));
}

void DecisionLog::AppendRows(const v1::RankRequest& request, const v1::RankResponse& response,
                             const AuctionSettings& settings, std::string& rows) {
  // These repeat on every row, so a long one must not multiply.
  const auto append_text = [](const std::string& text, std::string& line) {
    constexpr size_t kLongest = 256;
    AppendCsvField(text.size() > kLongest ? Quoted(text) : text, line);
    line += ',';
  };
  std::string auction = fmt::format("{}-{},", process_name_, ++auction_count_);
  append_text(request.app_id(), auction);
  auction += fmt::format("{},{:%FT%TZ},", settings.floor_micros, fmt::gmtime(std::time(nullptr)));
  append_text(request.request_id(), auction);
  append_text(request.policy(), auction);
  append_text(response.model_version(), auction);

  std::vector<std::string> results(request.bids_micros_size(), ",");
  for (const v1::Rejection& rejection : response.rejected()) results[rejection.index()].clear();
  for (int slot = 0; slot < response.winners_size(); ++slot) {
    const v1::Winner& winner = response.winners(slot);
    results[winner.index()] = fmt::format("{},{}", slot, winner.price_micros());
  }
  std::vector<std::string> ad_features(results.size());
  for (const v1::NewAd& ad : request.new_ads())
    ad_features[ad.index()] = FeaturesToJson(ad.features());
  const std::string propensity =
      request.has_hide_propensity() ? fmt::format("{}", request.hide_propensity()) : "";
  // These can be long, so only the auction's first row has them.
  std::string user_features = FeaturesToJson(request.user_features());
  for (int i = 0; i < request.bids_micros_size(); ++i) {
    if (results[i].empty()) continue;
    rows += auction;
    AppendCsvField(
        request.ad_ids().empty() ? std::to_string(request.numeric_ad_ids(i)) : request.ad_ids(i),
        rows);
    // What the auction did not read may be anything, even NaN, and is left out.
    const bool sold = request.bids_micros(i) > 0;
    const v1::BidType type = request.bid_types().empty() ? v1::CPC : request.bid_types(i);
    rows += fmt::format(
        ",{},{},{},{},{},{},{},{},{},{},{},{},", CellOf(request.advertiser_ids(), i),
        request.bids_micros(i),
        sold && type != v1::CPM ? CellOf(request.click_probabilities(), i) : "", results[i],
        settings.floor_cpm_micros,
        sold && !request.bid_types().empty() ? v1::BidType_Name(type) : "",
        sold && type == v1::CPA ? CellOf(request.conversion_probabilities(), i) : "",
        CellOf(request.candidate_floors_micros(), i), CellOf(request.first_price(), i),
        CellOf(request.priorities(), i), CellOf(request.exclusion_groups(), i), propensity);
    AppendCsvField(std::exchange(user_features, ""), rows);
    rows += ',';
    AppendCsvField(ad_features[i], rows);
    rows += '\n';
  }
}

}  // namespace adrank
