#include "cli/report/replay_sections.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/report/log_text.h"
#include "cli/report/warning_section.h"

namespace adrank {
namespace {

using Replay = v1::ReplayResult;
using Setting = Replay::Setting;
using LossOf = const v1::Figure& (Setting::*)() const;

Cell WithMargin(const v1::Figure& figure, int decimals) {
  Cell cell = Cell::Share(figure.value(), decimals);
  if (figure.has_lower())
    cell.text += fmt::format(" ±{:.{}f}", 50 * (figure.upper() - figure.lower()), decimals);
  return cell;
}

TextTable EmptyTable() {
  return {{"estimate", "rule", "tau", "hide price, micros", "hides prevented", "eCPI loss",
           "paid loss", "winners changed", "break-even"},
          2};
}

std::vector<Cell> Cells(const Setting& setting) {
  return {setting.estimate(),
          v1::RankRule_Name(setting.rule()),
          setting.has_tau() ? Cell(fmt::format("{}", setting.tau()), setting.tau()) : "-",
          setting.has_hide_price_micros() ? Cell::Count(setting.hide_price_micros()) : "-",
          WithMargin(setting.hides_prevented(), 1),
          WithMargin(setting.ecpi_loss(), 2),
          WithMargin(setting.paid_loss(), 2),
          Cell::Share(setting.winners_changed().value()),
          Cell::SignedShare(setting.break_even_growth(), 2)};
}

Section GoalSection(const Replay& replay) {
  const Replay::Goal& goal = replay.goal();
  const Setting& tuned = replay.tuned();
  constexpr std::array kLosses = {"both eCPI and paid revenue", "eCPI", "paid revenue"};
  const auto with_interval = [](const v1::Figure& figure, int decimals, std::string_view what) {
    return fmt::format("{} {} (95% interval: {} to {})", Percent(figure.value(), decimals), what,
                       Percent(figure.lower(), decimals), Percent(figure.upper(), decimals));
  };
  return {
      goal.has_max_loss()
          ? fmt::format("Your goal: the fewest hides for at most {:g}% of {}",
                        100 * goal.max_loss(), kLosses[goal.loss()])
          : fmt::format("Your goal: {:g}% fewer hides at the least cost", 100 * goal.hide_cut()),
      fmt::format("  It prevents {}.\n"
                  "  It costs {}, and {}.\n"
                  "  The setting is HIDE_PRICED with tau {} and hide_price_micros {}: a hide is "
                  "worth {:.4g} in your "
                  "currency, and no impression gives up more than {:g}% of its eCPI.\n"
                  "  It is tuned for the rates of the estimate \"{}\". eCPI is the expected "
                  "revenue of an impression at the bids.",
                  with_interval(tuned.hides_prevented(), 1, "of hides"),
                  with_interval(tuned.paid_loss(), 2, "of paid revenue"),
                  with_interval(tuned.ecpi_loss(), 2, "of eCPI"), tuned.tau(),
                  tuned.hide_price_micros(), static_cast<double>(tuned.hide_price_micros()) / 1e6,
                  100 * tuned.tau(), tuned.estimate())};
}

Section InputsSection(const Replay& replay) {
  constexpr std::array kJudges = {
      "", "the true rates", "the held-out feedback",
      "cross-validation: each tenth of the feedback judges estimates that were fitted on the rest"};
  Section section;
  for (const v1::LogSummary& log : replay.logs()) section.note += LogSummaryText(log) + "\n";
  section.note += fmt::format("There are {} auctions. Hides are judged by {}.",
                              WithCommas(replay.auctions()), kJudges[replay.judge()]);
  return section;
}

// The settings of one estimate and rule that no other, nor any mix of two others, beats on both
// loss and hides. By loss.
std::vector<const Setting*> Frontier(const Replay& replay, const std::string& estimate,
                                     v1::RankRule rule, LossOf loss) {
  const auto lost = [&](const Setting* setting) { return (setting->*loss)().value(); };
  const auto cut = [](const Setting* setting) { return setting->hides_prevented().value(); };
  const auto slope = [&](const Setting* from, const Setting* to) {
    return (cut(to) - cut(from)) / (lost(to) - lost(from));
  };
  std::vector<const Setting*> settings;
  for (const Setting& setting : replay.sweep()) {
    if (setting.estimate() == estimate && setting.rule() == rule) settings.push_back(&setting);
  }
  const Setting& tuned = replay.tuned();
  if (tuned.estimate() == estimate && tuned.rule() == rule) settings.push_back(&tuned);
  std::ranges::stable_sort(settings, {}, lost);
  std::vector<const Setting*> frontier;
  for (const Setting* setting : settings) {
    if (!frontier.empty() && cut(setting) <= cut(frontier.back())) continue;
    while (frontier.size() > 1 &&
           slope(frontier.end()[-2], frontier.back()) < slope(frontier.back(), setting))
      frontier.pop_back();
    frontier.push_back(setting);
  }
  return frontier;
}

Chart FrontierChart(const Replay& replay, std::span<const std::string> estimates,
                    const std::string& what, LossOf loss) {
  Chart chart = {"against " + what, what + " given up, %", "hides prevented, %"};
  const auto add = [&](std::string name, Series::Style style,
                       const std::vector<const Setting*>& settings) {
    Series& series = chart.series.emplace_back(std::move(name), style);
    for (const Setting* setting : settings) {
      const v1::Figure& hides = setting->hides_prevented();
      series.x.push_back(100 * (setting->*loss)().value());
      series.y.push_back(100 * hides.value());
      series.y_ranges.push_back({100 * (hides.has_lower() ? hides.lower() : hides.value()),
                                 100 * (hides.has_upper() ? hides.upper() : hides.value())});
      series.labels.push_back(fmt::format("tau {}", setting->tau()));
      if (setting->has_hide_price_micros())
        series.labels.back() +=
            fmt::format(", hide price {} micros", WithCommas(setting->hide_price_micros()));
    }
  };
  const auto add_frontier = [&](const std::string& estimate, v1::RankRule rule) {
    add(estimate + ", " + v1::RankRule_Name(rule), Series::Style::kMarkedLine,
        Frontier(replay, estimate, rule, loss));
  };
  if (replay.has_tuned()) add("your goal", Series::Style::kPoints, {&replay.tuned()});
  add_frontier(estimates.front(), v1::HIDE_PRICED);
  for (const std::string& estimate : estimates) add_frontier(estimate, v1::BOUNDED_LOSS);
  return chart;
}

// That of the goal. Without one it is the paper's 0.1, or as near as the sweep gets.
double TauToShow(const Replay& replay) {
  constexpr double kPapersTau = 0.1;
  if (replay.has_tuned()) return replay.tuned().tau();
  return std::ranges::min_element(replay.sweep(), {},
                                  [](const Setting& setting) {
                                    return setting.has_tau() ? std::abs(setting.tau() - kPapersTau)
                                                             : 1;
                                  })
      ->tau();
}

}  // namespace

std::vector<Section> ReplaySections(const Replay& replay) {
  std::vector<std::string> estimates;
  Section all = {"Every setting", "", EmptyTable(), {}, true};
  Section rules = {"What each rule costs, against MAX_REVENUE",
                   "± is half of the 95% interval. Paid loss includes lower prices. Break-even is "
                   "the growth in impressions that makes up the eCPI.",
                   EmptyTable()};
  Section compared = {"The estimates compared",
                      "The loss under BOUNDED_LOSS is nearly the same for all, so the cut shows "
                      "how well each orders the ads.",
                      EmptyTable()};
  const double tau = TauToShow(replay);
  for (const Setting& setting : replay.sweep()) {
    if (estimates.empty() || estimates.back() != setting.estimate())
      estimates.push_back(setting.estimate());
    all.table.rows.push_back(Cells(setting));
    if (estimates.size() == 1 && (setting.rule() != v1::HIDE_PRICED || setting.tau() == tau))
      rules.table.rows.push_back(Cells(setting));
    if (setting.rule() == v1::BOUNDED_LOSS && setting.tau() == tau)
      compared.table.rows.push_back(Cells(setting));
  }

  std::vector<Section> sections = WarningSections(replay.warnings());
  if (replay.has_tuned()) sections.insert(sections.begin(), GoalSection(replay));
  sections.push_back({"Revenue against hides",
                      "Up and to the left is better. Bars are 95% intervals.",
                      {},
                      {FrontierChart(replay, estimates, "paid revenue", &Setting::paid_loss),
                       FrontierChart(replay, estimates, "eCPI", &Setting::ecpi_loss)}});
  sections.push_back(InputsSection(replay));
  sections.push_back(std::move(rules));
  if (estimates.size() > 1) sections.push_back(std::move(compared));
  sections.push_back(std::move(all));
  return sections;
}

TextTable SweepTable(const Replay& replay) {
  TextTable table = {{"estimate", "rule", "tau", "hide_price_micros", "break_even_growth"}, 2};
  for (const std::string name : {"hides_prevented", "ecpi_loss", "paid_loss", "winners_changed"}) {
    table.header.insert(table.header.end(), {name, name + "_lower", name + "_upper"});
  }
  const auto number = [](double value) { return Cell(fmt::format("{:.6g}", value), value); };
  for (const Setting& setting : replay.sweep()) {
    std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{
        setting.estimate(), v1::RankRule_Name(setting.rule()), number(setting.tau()),
        std::to_string(setting.hide_price_micros()), number(setting.break_even_growth())});
    for (const v1::Figure& share : {setting.hides_prevented(), setting.ecpi_loss(),
                                    setting.paid_loss(), setting.winners_changed()}) {
      row.insert(row.end(), {number(share.value()), share.has_lower() ? number(share.lower()) : "",
                             share.has_upper() ? number(share.upper()) : ""});
    }
  }
  return table;
}

}  // namespace adrank
