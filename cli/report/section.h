// One part of a summary or report: what the terminal prints and the HTML page draws.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "cli/report/text_table.h"

namespace adrank {

struct Series {
  enum class Style : uint8_t { kPoints, kLine, kMarkedLine, kDashedLine, kFilledSteps, kBars };

  std::string name;
  Style style = Style::kPoints;
  std::vector<double> x = {};  // Empty for bars.
  std::vector<double> y = {};
  std::vector<std::string> labels = {};              // Of bars, and shown on pointing at a point.
  std::vector<std::array<double, 2>> y_ranges = {};  // Intervals, by point.
};

struct Chart {
  // A section with several charts shows one at a time, picked by this. A table row that starts with
  // this name links to the chart.
  std::string name;
  std::string x_title;
  std::string y_title;
  bool log_x = false;
  std::vector<Series> series = {};
};

struct Section {
  std::string title;
  std::string note = {};
  TextTable table = {};
  std::vector<Chart> charts = {};
  bool detail = false;  // Left off the terminal unless asked for.
  // The apps or ads that this section warns about. The page marks their rows in every table.
  std::vector<std::string> warns_about = {};
};

// Without `details`, long tables are cut short and sections of detail are left out.
std::string ToText(std::span<const Section> sections, bool details);

// One page that needs no network. All text in it, whatever it holds, is shown as text.
std::string ToHtml(const std::string& title, std::span<const Section> sections);

}  // namespace adrank
