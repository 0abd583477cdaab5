#include "cli/report/click_warnings.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/report/text_table.h"

namespace adrank {

std::string ClickWarningText(const v1::Warning& warning) {
  const std::string app = Quoted(warning.subject());
  const std::string share = Percent(warning.value(), 0);
  const std::string other_share = Percent(warning.reference(), 0);
  const auto cannot_tell = [&](const std::string& cause) {
    return fmt::format(
        "Cannot tell for app {}: {}. It keeps its last trustworthy terms, or has no discount.", app,
        cause);
  };
  switch (warning.code()) {
    case v1::Warning::DWELL_TOO_COARSE:
      return cannot_tell(fmt::format(
          "its dwell comes in steps of {:g} s, and accidents show only in steps of 1 s or less",
          warning.value() / 1000));
    case v1::Warning::ZEROS_FOR_MISSING:
      return cannot_tell(fmt::format(
          "{} of its clicks have a dwell of 0, which must stand for \"not measured\"", share));
    case v1::Warning::POOR_FIT:
      return cannot_tell(fmt::format(
          "{} of its clicks fit neither accidents nor visits; see its histogram in --report",
          share));
    case v1::Warning::UNMEASURED_ABOVE_PEERS:
      return cannot_tell(
          fmt::format("{} of its clicks have no dwell, against {} in other apps; if they are "
                      "missing at random, give --trust",
                      share, other_share));
    case v1::Warning::UNMEASURED_ABOVE_PAST:
      return cannot_tell(fmt::format(
          "{} of its clicks have no dwell, up from {}; if they are missing at random, give --trust",
          share, other_share));
    case v1::Warning::SHORT_DWELL_PADDED:
      return cannot_tell(
          fmt::format("its short dwell has moved ({} would be flagged, against {} before), and its "
                      "long visits do not bear that out; if the change is real, give --trust",
                      Percent(warning.value()), Percent(warning.reference())));
    case v1::Warning::PARTLY_BELIEVED:
      return fmt::format(
          "App {} is near the line of \"cannot tell\", and its factor has gone only {} of the way "
          "from its last trustworthy one. --details gives the cause.",
          app, share);
    case v1::Warning::NO_PIVOT:
      return "No app is measured well enough to be the pivot, so no click is discounted. That "
             "takes about 1,000 clicks with a dwell that can be trusted.";
    case v1::Warning::MOSTLY_UNMEASURED:
      return fmt::format("App {} has no dwell for {} of its clicks, which are charged in full.",
                         app, share);
    case v1::Warning::MOSTLY_INSTANT:
      return fmt::format(
          "In app {}, {} of the dwells are under 300 ms. Does it report seconds, or are these "
          "bots?",
          app, share);
    case v1::Warning::ZEROS_TAKEN_AS_MISSING:
      return fmt::format(
          "In app {}, {} of the clicks have a dwell of 0, and were taken as not measured. Bill "
          "calls a dwell of 0 accidental, so send no dwell for them.",
          app, share);
    case v1::Warning::CLICKS_ALREADY_COUNTED:
      return fmt::format(
          "All {} clicks are of days that --previous has already counted, so nothing was learned. "
          "To count a day anew, fit from the model before it.",
          WithCommas(std::llround(warning.value())));
    case v1::Warning::CLICKS_WITHOUT_DATES:
      return "The click log has no dates, so it was counted as one new day. If it overlaps an "
             "earlier log, add a date column.";
    default:
      return v1::Warning::Code_Name(warning.code());
  }
}

}  // namespace adrank
