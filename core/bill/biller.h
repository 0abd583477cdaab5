// Charges one click from a snapshot, or from the token that it carries.
#pragma once

#include <string_view>

#include "adrank/v1/ad_service.pb.h"
#include "core/base/status.h"
#include "core/model/snapshot.h"

namespace adrank {

// One per thread, reused.
//
//   v1::Charge charge;
//   if (biller.Bill(snapshot, "", click, charge).ok()) ledger.Add(charge.charge_micros());
class Biller {
 public:
  // Refuses a request that is too long or names an unknown policy.
  static absl::Status Check(const Snapshot& snapshot, const v1::BillRequest& request);

  // `charge` is empty on entry, and stays so on an error, which names the bad field. It reads the
  // clock only for a click that has a winner token and no time of its own.
  absl::Status Bill(const Snapshot& snapshot, std::string_view policy, const v1::Click& click,
                    v1::Charge& charge);

  // These describe the last Bill that succeeded, while its snapshot lives.
  const v1::BillingTerms& terms() const { return *terms_; }
  v1::ModelArm model() const { return model_; }
  int app_index() const { return app_index_; }

 private:
  v1::BillingTerms decoded_;
  v1::WinnerTerms winner_;
  const v1::BillingTerms* terms_ = nullptr;
  v1::ModelArm model_ = v1::MAIN_MODEL;
  int app_index_ = kUnknownApp;
};

}  // namespace adrank
