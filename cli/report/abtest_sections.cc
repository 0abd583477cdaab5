#include "cli/report/abtest_sections.h"

#include <fmt/format.h>

#include "cli/report/log_text.h"
#include "cli/report/warning_section.h"

namespace adrank {

std::vector<Section> AbTestSections(const v1::AbTestResult& result) {
  using Result = v1::AbTestResult;
  constexpr std::array kMetrics = {"", "CTR", "hide rate", "CPM"};
  constexpr std::array kUnits = {"", "users", "rows", "impressions"};
  Section lifts = {
      "", "", {{"bucket", "metric", "control", "bucket", "lift", "95% interval", "p"}, 2}};
  for (const Result::Comparison& row : result.comparisons()) {
    const auto value = [&](double number) {
      return row.metric() == Result::CPM ? Cell::Decimal(number, 4) : Cell::Share(number, 4);
    };
    const v1::Figure& lift = row.lift();
    lifts.table.rows.push_back(
        {row.bucket(), kMetrics[row.metric()], value(row.control_value()), value(row.value()),
         Cell::SignedShare(row.has_lift() ? lift.value() : NAN, 2),
         lift.has_lower()
             ? Cell(SignedPercent(lift.lower(), 2) + " to " + SignedPercent(lift.upper(), 2),
                    lift.lower())
             : "-",
         row.has_p() ? Cell(PValue(row.p()), row.p()) : "-"});
  }
  std::vector<std::string> sizes;
  for (const Result::Bucket& bucket : result.buckets())
    sizes.push_back(fmt::format("{} in {}", WithCommas(bucket.units()), Quoted(bucket.bucket())));
  lifts.note = fmt::format(
      "Against the bucket {}. p is {}.\nThe test takes {} to be independent of each other: {}.",
      Quoted(result.control()),
      result.one_tailed() ? "one-tailed, for more clicks and revenue and for fewer hides"
                          : "two-tailed",
      kUnits[result.unit()], fmt::join(sizes, ", "));

  std::vector<Section> sections = WarningSections(result.warnings());
  sections.push_back({"", LogSummaryText(result.log())});
  sections.push_back(std::move(lifts));
  return sections;
}

}  // namespace adrank
