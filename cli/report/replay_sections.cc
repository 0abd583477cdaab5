#include "cli/report/replay_sections.h"

#include <fmt/core.h>

#include <algorithm>

namespace adrank {
namespace {

std::string WithMargin(const Estimate& estimate, int decimals) {
  return fmt::format("{} ±{:.{}f}", Percent(estimate.value, decimals),
                     50 * (estimate.upper - estimate.lower), decimals);
}

TextTable EmptyTable(std::string first) {
  return {{std::move(first), "rule", "tau", "hide price", "hides prevented", "eCPI loss",
           "paid loss", "changed", "break-even"},
          2};
}

std::vector<Cell> Cells(std::string first, const ReplayRow& row) {
  const AuctionSettings& settings = row.settings;
  return {std::move(first),
          v1::RankRule_Name(settings.rule),
          settings.rule == v1::QUALITY_DISCOUNTED ? "-" : fmt::format("{}", settings.tau),
          settings.rule == v1::HIDE_PRICED ? WithCommas(settings.hide_price_micros) : "-",
          WithMargin(row.result.hides_prevented, 1),
          WithMargin(row.result.ecpi_loss, 2),
          WithMargin(row.result.paid_loss, 2),
          Percent(row.result.winners_changed.value),
          SignedPercent(row.result.BreakEvenGrowth(), 2)};
}

// The rows of one estimate and rule that no other, nor any mix of two others, beats on both loss
// and hides. By loss.
std::vector<const ReplayRow*> Frontier(const Replay& replay, const std::string& estimate,
                                       v1::RankRule rule, Estimate ReplayResult::* loss) {
  std::vector<const ReplayRow*> rows;
  for (const ReplayRow& row : replay.sweep) {
    if (row.estimate == estimate && row.settings.rule == rule) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, {},
                           [&](const ReplayRow* row) { return (row->result.*loss).value; });
  const auto slope = [&](const ReplayRow* from, const ReplayRow* to) {
    return (to->result.hides_prevented.value - from->result.hides_prevented.value) /
           ((to->result.*loss).value - (from->result.*loss).value);
  };
  std::vector<const ReplayRow*> frontier;
  for (const ReplayRow* row : rows) {
    if (!frontier.empty() &&
        row->result.hides_prevented.value <= frontier.back()->result.hides_prevented.value)
      continue;
    while (frontier.size() > 1 &&
           slope(frontier.end()[-2], frontier.back()) < slope(frontier.back(), row))
      frontier.pop_back();
    frontier.push_back(row);
  }
  return frontier;
}

Chart FrontierChart(const Replay& replay, std::span<const std::string> estimates,
                    const std::string& what, Estimate ReplayResult::* loss) {
  Chart chart = {"against " + what, what + " given up, %", "hides prevented, %"};
  const auto add = [&](const std::string& estimate, v1::RankRule rule) {
    Series& series = chart.series.emplace_back(estimate + ", " + v1::RankRule_Name(rule),
                                               Series::Style::kMarkedLine);
    for (const ReplayRow* row : Frontier(replay, estimate, rule, loss)) {
      const Estimate& hides = row->result.hides_prevented;
      const std::vector<Cell> cells = Cells("", *row);
      series.x.push_back(100 * (row->result.*loss).value);
      series.y.push_back(100 * hides.value);
      series.y_ranges.push_back({100 * hides.lower, 100 * hides.upper});
      series.labels.push_back(fmt::format("tau {}, hide price {}", cells[2].text, cells[3].text));
    }
  };
  add(estimates.front(), v1::HIDE_PRICED);
  for (const std::string& estimate : estimates) add(estimate, v1::BOUNDED_LOSS);
  return chart;
}

}  // namespace

std::vector<Section> DescribeReplay(const Replay& replay) {
  std::vector<std::string> estimates;
  Section all = {"Every setting", "", EmptyTable("estimate"), {}, true};
  for (const ReplayRow& row : replay.sweep) {
    if (estimates.empty() || estimates.back() != row.estimate) estimates.push_back(row.estimate);
    all.table.rows.push_back(Cells(row.estimate, row));
  }
  // The paper reports tau = 0.1, so the estimates are compared there, or as near as the sweep gets.
  const double tau =
      std::ranges::min_element(replay.sweep, {}, [](const ReplayRow& row) {
        return row.settings.rule == v1::BOUNDED_LOSS ? std::abs(row.settings.tau - 0.1) : 1;
      })->settings.tau;
  Section rules = {"What each rule costs, against MAX_REVENUE",
                   "± is half of the 95% interval. Paid loss includes lower prices. Break-even is "
                   "the growth in impressions that makes up the eCPI.",
                   EmptyTable("estimate")};
  Section compared = {"The estimates compared", "", EmptyTable("estimate")};
  for (const ReplayRow& row : replay.sweep) {
    const AuctionSettings& settings = row.settings;
    if (row.estimate == estimates.front() &&
        (settings.rule != v1::HIDE_PRICED || settings.tau == tau))
      rules.table.rows.push_back(Cells(row.estimate, row));
    if (settings.rule == v1::BOUNDED_LOSS && settings.tau == tau)
      compared.table.rows.push_back(Cells(row.estimate, row));
  }

  std::vector<Section> sections = {{"", replay.description}};
  sections.push_back(
      {"Revenue against hides",
       "Up and to the left is better. Bars are 95% intervals.",
       {},
       {FrontierChart(replay, estimates, "eCPI", &ReplayResult::ecpi_loss),
        FrontierChart(replay, estimates, "paid revenue", &ReplayResult::paid_loss)}});
  sections.push_back(std::move(rules));
  if (estimates.size() > 1) sections.push_back(std::move(compared));
  sections.push_back(std::move(all));
  if (!replay.tuned.empty()) {
    Section& tuned = sections.emplace_back(
        "The setting for your goal",
        fmt::format("For the estimate \"{}\".", replay.tuned[0].estimate), EmptyTable("auctions"));
    tuned.table.rows = {Cells("tuned on", replay.tuned[0]), Cells("held out", replay.tuned[1])};
  }
  return sections;
}

TextTable SweepTable(const Replay& replay) {
  TextTable table = {{"estimate", "rule", "tau", "hide_price_micros", "break_even_growth"}, 2};
  for (const std::string name : {"hides_prevented", "ecpi_loss", "paid_loss", "winners_changed"}) {
    table.header.insert(table.header.end(), {name, name + "_lower", name + "_upper"});
  }
  const auto number = [](double value) { return fmt::format("{:.6g}", value); };
  for (const auto& [estimate, settings, result] : replay.sweep) {
    std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{
        estimate, v1::RankRule_Name(settings.rule), number(settings.tau),
        std::to_string(settings.hide_price_micros), number(result.BreakEvenGrowth())});
    for (const Estimate& share :
         {result.hides_prevented, result.ecpi_loss, result.paid_loss, result.winners_changed}) {
      row.insert(row.end(), {number(share.value), number(share.lower), number(share.upper)});
    }
  }
  return table;
}

}  // namespace adrank
