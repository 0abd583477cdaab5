#include "cli/report/hide_warnings.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/report/text_table.h"

namespace adrank {

std::string HideWarningText(const v1::Warning& warning) {
  const std::string subject = Quoted(warning.subject());
  const std::string value = WithCommas(std::llround(warning.value()));
  const std::string reference = WithCommas(std::llround(warning.reference()));
  switch (warning.code()) {
    case v1::Warning::NO_HIDES:
      return "The log has no hides, so every ad has the same rate.";
    case v1::Warning::NO_USER_FEATURES:
      return "Without --user-features, the rates are not corrected for whom each ad was shown to.";
    case v1::Warning::REGRESSION_NOT_CONVERGED:
      return "The regression stopped at its limit of iterations, so the rates may be slightly off.";
    case v1::Warning::FEATURE_CONFOUNDED:
      return fmt::format(
          "The ad feature {} cannot be told apart from its targeting: some of its levels were "
          "shown "
          "only to users who saw no others. The rates of those ads rest on the prior; untargeted "
          "traffic would settle them.",
          subject);
    case v1::Warning::FEATURE_POOLED:
      return fmt::format(
          "The ad feature {} has so many values that {} of the {} ads share the level (other). "
          "List "
          "it in --ad-groups instead, where every value has an effect of its own.",
          subject, value, reference);
    case v1::Warning::ADS_NOT_IN_TABLE:
      return fmt::format(
          "Ads that are in the feedback log but not in the ad table, and so have unknown features: "
          "{}.",
          value);
    case v1::Warning::USERS_NOT_IN_TABLE:
      return fmt::format(
          "{} of the {} impressions are of users who are not in the user table, and so have "
          "unknown "
          "features.",
          value, reference);
    case v1::Warning::FEEDBACK_DAYS_REPEATED:
      return fmt::format(
          "Days of the feedback log that the previous model had counted, and that were not counted "
          "again: {}. To replace them, fit without --previous.",
          value);
    case v1::Warning::FEEDBACK_UNDATED:
      return "The feedback log has rows without a date, which may have been counted before. So an "
             "ad's "
             "earlier impressions count only where it has fewer new ones. With dates, they would "
             "add up.";
    case v1::Warning::NO_HIDE_HISTORY:
      return "The previous model has no counts of hides, or has them for other user features. Its "
             "rates "
             "hold until each ad has had a few hides' worth of impressions; fit once on a long log "
             "to "
             "replace them.";
    case v1::Warning::AUCTIONS_LACK_FEATURE:
      return fmt::format(
          "No auction has the user feature {}, so it was averaged over. If Rank is given it, log "
          "it too: "
          "a setting that is tuned without it loses another share of revenue with it.",
          subject);
    case v1::Warning::JUDGE_LACKS_FEATURE:
      return fmt::format(
          "The model uses the user feature {}, but the judge does not, so it misses the hides that "
          "this "
          "prevents. List it in --user-features.",
          subject);
    case v1::Warning::CANDIDATES_REJECTED:
      return fmt::format(
          "{} of the {} candidates have a bid or a probability that the server rejects, and "
          "took no part.",
          value, reference);
    case v1::Warning::SPLIT_UNEVEN:
      return fmt::format(
          "The bucket {} has {} of the traffic where {} was expected, which chance does not "
          "explain. If "
          "the split was not meant to be so, the lifts cannot be trusted; if it was, give --split.",
          subject, Percent(warning.value(), 2), Percent(warning.reference(), 2));
    case v1::Warning::USERS_IN_SEVERAL_BUCKETS:
      return fmt::format(
          "{} of the {} users are in more than one bucket. If users were meant to be randomised, "
          "the "
          "lifts are diluted.",
          value, reference);
    case v1::Warning::IMPRESSIONS_ASSUMED_INDEPENDENT:
      return "The test takes every impression to be independent. If users were randomised, that is "
             "false, and far more than 5% of tests come out significant by chance. Give user_id, "
             "or a "
             "row for each user.";
    default:
      return v1::Warning::Code_Name(warning.code());
  }
}

}  // namespace adrank
