#include "core/bill/winner_terms.h"

#include <fmt/compile.h>

#include <ctime>
#include <iterator>

#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/model/values.h"

namespace adrank {

absl::Status CheckAgainst(const v1::WinnerTerms& winner, const v1::Click& click) {
  if (!click.app_id().empty() && CanonicalId(click.app_id()) != CanonicalId(winner.app_id())) {
    return Invalid("app_id is {}, but billing_token is for {}", Quoted(click.app_id()),
                   Quoted(winner.app_id()));
  }
  if (click.has_cpc_micros() && click.cpc_micros() != winner.price_micros() &&
      click.cpc_micros() != PricePerClick(winner)) {
    return Invalid("cpc_micros is {}, but billing_token has a {} price of {}", click.cpc_micros(),
                   v1::BidType_Name(winner.bid_type()), winner.price_micros());
  }
  // Doubles hold any real time exactly, and cannot overflow on a false one.
  const int64_t time =
      click.has_time_unix_seconds() ? click.time_unix_seconds() : std::time(nullptr);
  const double age = static_cast<double>(time) - static_cast<double>(winner.issued_unix_seconds());
  if (age > winner.max_age_seconds()) {
    return Invalid(
        "billing_token is past its age: the click came {:.0f} s after its auction, and "
        "max_token_age_seconds was {}",
        age, winner.max_age_seconds());
  }
  return absl::OkStatus();
}

void Describe(const v1::WinnerTerms& winner, v1::Charge& charge) {
  charge.set_request_id(winner.request_id());
  charge.set_app_id(winner.app_id());
  charge.set_ad_id(winner.ad_id());
  charge.set_bid_type(winner.bid_type());
  // Ledgers store this key, so it must never change. Each half hashes all three ids, in an order of
  // its own, and leaves out the price and the time so that a Rank that was retried gives one key.
  const auto hash = [](std::string_view first, std::string_view second, std::string_view third) {
    return StableHash(third, StableHash(second, StableHash(first)));
  };
  fmt::format_to(std::back_inserter(*charge.mutable_click_key()), FMT_COMPILE("{:016x}{:016x}"),
                 hash(winner.request_id(), winner.app_id(), winner.ad_id()),
                 hash(winner.ad_id(), winner.app_id(), winner.request_id()));
}

}  // namespace adrank
