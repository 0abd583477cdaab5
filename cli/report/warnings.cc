#include "cli/report/warnings.h"

#include "cli/report/click_warnings.h"
#include "cli/report/hide_warnings.h"
#include "cli/report/invoice_text.h"
#include "cli/report/log_text.h"
#include "cli/report/rollout_text.h"

namespace adrank {

std::string WarningText(const v1::Warning& warning) {
  if (warning.code() / 100 == v1::Warning::DWELL_TOO_COARSE / 100) return ClickWarningText(warning);
  if (warning.code() / 100 == v1::Warning::NO_HIDES / 100) return HideWarningText(warning);
  if (warning.code() / 100 == v1::Warning::APPS_GONE / 100) return RolloutWarningText(warning);
  switch (warning.code()) {
    case v1::Warning::BAD_ROWS_LEFT_OUT:
    case v1::Warning::NEGATIVE_DWELL:
    case v1::Warning::SIMILAR_COLUMN_NOT_READ:
    case v1::Warning::SHARED_USER_ID:
      return LogWarningText(warning);
    case v1::Warning::CLICKS_OF_UNKNOWN_APPS:
    case v1::Warning::TOKEN_AGE_NOT_CHECKED:
      return InvoiceWarningText(warning);
    default:
      return v1::Warning::Code_Name(warning.code());
  }
}

}  // namespace adrank
