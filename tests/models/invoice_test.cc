#include "models/invoice/invoice.h"

#include <fmt/format.h>

#include <random>
#include <sstream>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/bill/biller.h"
#include "tests/support/snapshots.h"

namespace adrank {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

// In the small model, news has a threshold of 1,800 ms and a factor of 0.79.
class Invoice : public testing::Test {
 protected:
  absl::StatusOr<v1::InvoiceResult> Make(const std::vector<std::string>& files) {
    options.paths.clear();
    for (const std::string& content : files) {
      options.paths.push_back(folder.Write(fmt::format("{}.csv", options.paths.size()), content));
    }
    return MakeInvoice(snapshot, options);
  }
  v1::InvoiceResult Of(const std::string& log) { return ValueOf(Make({log})); }

  std::string WinnerToken(const std::string& request_id, int64_t price_micros,
                          v1::BidType type = v1::CPC) const {
    v1::WinnerTerms winner;
    *winner.mutable_terms() = snapshot.model->apps.Find("news", "").under(v1::DISCOUNT_ACCIDENTAL);
    winner.set_request_id(request_id);
    winner.set_app_id("news");
    winner.set_ad_id("calm");
    winner.set_bid_type(type);
    winner.set_price_micros(price_micros);
    winner.set_issued_unix_seconds(1650888000);  // 2022-04-25 at noon.
    winner.set_max_age_seconds(3600);
    std::string token;
    TokenCodec().Encode(winner, token);
    return token;
  }

  ScratchFolder folder;
  Snapshot snapshot = SmallSnapshot();
  InvoiceOptions options;
};

std::vector<v1::Warning::Code> CodesOf(const v1::InvoiceResult& result) {
  std::vector<v1::Warning::Code> codes;
  for (const v1::Warning& warning : result.warnings()) codes.push_back(warning.code());
  return codes;
}

std::vector<std::string> LinesOf(const v1::InvoiceGroup& group) {
  std::vector<std::string> lines;
  for (const v1::InvoiceGroup::Line& line : group.lines()) {
    lines.push_back(
        fmt::format("{}={}", fmt::join(line.values(), "/"), line.totals().charged_micros()));
  }
  return lines;
}

TEST_F(Invoice, TotalsEachRuleByEachColumnAndByTheirCombinations) {
  options.group_by = {"advertiser", "app_id"};
  const v1::InvoiceResult result =
      Of("app_id,advertiser,cpc_micros,dwell_ms,clicks\n"
         "news,b,1001,900,2\nnews,a,1000,5000,1\nmail,a,10,-5,1\nelse,NA,7,,1\n");
  const v1::InvoiceTotals& all = result.all();
  EXPECT_EQ(std::tuple(all.clicks(), all.accidental_clicks(), all.unmeasured_clicks()),
            std::tuple(5, 2, 2));
  EXPECT_EQ(std::tuple(all.in_full_micros(), all.discounted_micros(), all.equal_roi_micros(),
                       all.waived_micros()),
            std::tuple("3019", "2597", "2387", "1017"));
  EXPECT_DOUBLE_EQ(all.loss_avoided(), 1580.0 / 2002);
  EXPECT_THAT(LinesOf(result.groups(1)), ElementsAre("NA=7", "a=1010", "b=1580"));
  EXPECT_THAT(LinesOf(result.breakdown()),
              ElementsAre("NA/else=7", "a/mail=10", "a/news=1000", "b/news=1580"));
  EXPECT_THAT(CodesOf(result),
              ElementsAre(v1::Warning::NEGATIVE_DWELL, v1::Warning::CLICKS_OF_UNKNOWN_APPS));
}

TEST_F(Invoice, AddsUpMoneyPastSixtyFourBits) {
  EXPECT_EQ(Of("app_id,cpc_micros,dwell_ms,clicks\nnews,1e12,,1e12\n").all().charged_micros(),
            "1" + std::string(24, '0'));
}

// The ledger is a map by click, in which a late dwell replaces an unmeasured entry.
TEST_F(Invoice, EqualsALedgerWithLateDwellAndAFileDeliveredTwice) {
  std::mt19937 random(1);
  std::vector<std::string> rows;
  int64_t ledger = 0;
  constexpr int kClicks = 60'000;
  for (int i = 0; i < kClicks; ++i) {
    const int64_t cpc = 100 * (random() % 1000);
    const bool measured = random() % 5 != 0;
    const int64_t dwell = random() % 4000;
    if (measured) rows.push_back(fmt::format("click-{},news,{},{}\n", i, cpc, dwell));
    if (!measured || random() % 10 == 0) rows.push_back(fmt::format("click-{},news,{},\n", i, cpc));
    ledger += measured && dwell < 1800 ? cpc * 79 / 100 : cpc;
  }
  std::ranges::shuffle(rows, random);
  const auto file = [&](size_t first, size_t count) {
    return fmt::format("click_id,app_id,cpc_micros,dwell_ms\n{}",
                       fmt::join(std::span(rows).subspan(first, count), ""));
  };
  options.charges_path = folder.Path("charges.csv");
  const v1::InvoiceResult result =
      ValueOf(Make({file(0, 999), file(999, std::dynamic_extent), file(0, 999)}));
  EXPECT_EQ(result.all().charged_micros(), std::to_string(ledger));
  EXPECT_EQ(result.all().clicks(), kClicks);
  EXPECT_EQ(result.log().merged_rows(), rows.size() + 999 - kClicks);
  EXPECT_EQ(ReadPlainCsv(options.charges_path).size(), kClicks);
}

TEST_F(Invoice, BillsAClickInTheMonthOfItsFirstRowOnly) {
  const std::string log =
      "click_id,app_id,cpc_micros,dwell_ms,date\n"
      "c1,news,1000,,2022-04-30\nc1,news,1000,900,2022-05-01\nc2,news,7,,2022-05-01\n";
  options.logs.until = ParseIsoDate("2022-04-30");
  EXPECT_EQ(Of(log).all().charged_micros(), "790");
  options.logs.until.reset();
  options.logs.since = ParseIsoDate("2022-05-01");
  EXPECT_EQ(Of(log).all().charged_micros(), "7");
}

TEST_F(Invoice, RefusesAllRowsOfAnIdThatContradictEachOther) {
  const std::string first = "click_id,app_id,cpc_micros,dwell_ms\nc2,news,7,\nc1,news,1000,900\n";
  options.charges_path = folder.Path("charges.csv");
  for (const auto& [row, about] : {std::pair("c1,news,1000,901", "another dwell"),
                                   {"c1,news,1001,", "price"},
                                   {"c1,mail,1000,900", "app"}}) {
    const std::string second = fmt::format("click_id,app_id,cpc_micros,dwell_ms\n{}\n", row);
    EXPECT_THAT(Outcome(Make({first, second})),
                AllOf(HasSubstr("0.csv:3: column click_id: \"c1\" is also the id of"),
                      HasSubstr("1.csv:2, which has"), HasSubstr(about)));
    EXPECT_FALSE(std::filesystem::exists(options.charges_path));
  }
  options.logs.max_bad_rows = 3;
  const v1::InvoiceResult result = Of(first + "c1,news,1000,901\nc1,news,1000,\n");
  EXPECT_EQ(result.all().charged_micros(), "7");
  EXPECT_EQ(result.log().bad_rows(), 3);
}

TEST_F(Invoice, MergesNoRowsByAnIdOrATokenThatIsMissing) {
  const std::string rows = "NA,NA,news,1,\nNULL,,news,1,\n,NA,news,1,\n";
  EXPECT_EQ(Of("click_id,billing_token,app_id,cpc_micros,dwell_ms\n" + rows + rows).all().clicks(),
            6);
}

TEST_F(Invoice, BillsAClickOfAnAdvertiserCalledTotal) {
  EXPECT_EQ(Of("click_id,advertiser,app_id,cpc_micros,dwell_ms\nc1,Total,news,5,\n").all().clicks(),
            1);
}

TEST_F(Invoice, NeedsOnlyAWinnersTokenAndChargesOnceForIt) {
  options.tokens_only = true;
  options.group_by = {"app_id", "ad_id"};
  const v1::InvoiceResult result = Of(fmt::format(
      "click_id,billing_token,dwell_ms\nc1,{0},\nc2,{0},900\nc3,{0},5000\nc1,{1},5000\n,{2},900\n",
      WinnerToken("r1", 1000), WinnerToken("r2", 7), WinnerToken("r3", 9, v1::CPM)));
  EXPECT_THAT(LinesOf(result.breakdown()), ElementsAre("news/calm=797"));
  EXPECT_EQ(result.log().merged_rows(), 2);
  EXPECT_EQ(result.all().accidental_clicks(), 2);
  EXPECT_THAT(CodesOf(result), ElementsAre(v1::Warning::TOKEN_AGE_NOT_CHECKED));

  const std::string header = "billing_token,dwell_ms,cpc_micros\n";
  EXPECT_THAT(Outcome(Make({header + WinnerToken("r1", 1000) + ",900,999\n"})),
              HasSubstr("0.csv:2: cpc_micros"));
  EXPECT_THAT(
      Outcome(Make({header + WinnerToken("r1", 1000) + ",,\n" + WinnerToken("r1", 7) + ",,\n"})),
      HasSubstr("a request_id of its own"));
}

TEST_F(Invoice, JudgesATokensAgeByTheRowsOwnTime) {
  const auto at = [&](std::string_view date) {
    return Make({fmt::format("billing_token,dwell_ms,date\n{},,{}\n", WinnerToken("r", 5), date)});
  };
  for (const char* date : {"2022-04-25T12:59:00Z", "2022-04-25", "2022-04-26"}) {
    EXPECT_THAT(CodesOf(ValueOf(at(date))), ElementsAre()) << date;
  }
  for (const char* date : {"2022-04-25T13:01:00Z", "2022-04-27"}) {
    EXPECT_THAT(Outcome(at(date)), HasSubstr("0.csv:2: billing_token")) << date;
  }
}

TEST_F(Invoice, BillsTheTokensOfTheFirstReleaseAsThen) {
  snapshot =
      SmallSnapshot("{}", ValueOf(TokenCodec::FromKeys(std::string(32, 'k') + "\nunsigned")));
  options.charges_path = folder.Path("charges.csv");
  Of("app_id,cpc_micros,dwell_ms,billing_token\n"
     "news,1000,900,CgxmN2VjZTY5ZjUyMmIQARiEDiDAhD0wATAIpwsBgQiYmcnIHQ\n"
     "news,1000,900,CgxmN2VjZTY5ZjUyMmIQARiEDiDAhD0wASNh2nne7t4c40JWyg\n"
     "2.0,1000,900,CgxmN2VjZTY5ZjUyMmIQARjZDiDAhD0wAjh9NZ9iZvJ3skv7qA\n");
  std::vector<std::string> charges;
  for (auto& row : ReadPlainCsv(options.charges_path)) {
    charges.push_back(row["model_version"] + " " + row["threshold_ms"] + " " +
                      row["charge_micros"]);
  }
  EXPECT_THAT(charges, ElementsAre("f7ece69f522b 1796 1000", "f7ece69f522b 1796 1000",
                                   "f7ece69f522b 1881 1000"));
}

TEST_F(Invoice, KeepsTheOtherColumnsOfFilesThatDiffer) {
  options.charges_path = folder.Path("charges.csv");
  options.keep_columns = true;
  ValueOf(Make({"note;App ID;cpc_micros;dwell_ms;verdict;note\n\"a,\"\"b\";news;5;9000;x;again\n",
                R"({"appId": "news", "cpc_micros": 5, "dwell_ms": 7000, "tags": [1]})"}));
  const std::string text = ValueOf(ReadFile(options.charges_path));
  EXPECT_THAT(text, AllOf(HasSubstr("billing_token,note,dwell_ms,input_verdict,input_note,tags\n"),
                          HasSubstr(",\"a,\"\"b\",9000,x,again,\n"), HasSubstr(",,7000,,,[1]\n")));
}

TEST_F(Invoice, ExplainsTheRowThatStandsForAClick) {
  options.explain_click_id = "c1";
  const v1::InvoiceResult result =
      Of("click_id,app_id,cpc_micros,dwell_ms\nc1,coarse,1001,\nc1,coarse,1001,0\n");
  ASSERT_EQ(result.explained_size(), 1);
  EXPECT_THAT(result.explained(0).row(), HasSubstr("0.csv:3"));
  EXPECT_EQ(result.explained(0).judged_dwell_ms(), 500);
  EXPECT_EQ(result.explained(0).factor_millionths(), 500'000);
  EXPECT_EQ(result.explained(0).charge().charge_micros(), 500);
}

TEST_F(Invoice, ChargesClicksWithAwkwardIdsExactlyAsBillDoes) {
  const std::vector<std::string> names = {"news", "NA", "2", "3.0", "007", "a,\"b", "News", "-1"};
  v1::Model model = FromJson<v1::Model>(kSmallModel);
  model.clear_apps();
  model.clear_pivot_app_id();
  int32_t threshold_ms = 1000;
  for (const std::string& name : names) {
    v1::App& app = *model.add_apps();
    app.set_app_id(name);
    app.set_threshold_ms(threshold_ms += 10);
    app.set_discount_factor(0.1 * model.apps_size());
    for (const std::string& segment : names) {
      app.add_segments()->set_segment(segment);
      app.mutable_segments()->rbegin()->set_threshold_ms(threshold_ms += 10);
    }
  }
  snapshot = MakeSnapshot(model, R"({"apps": {"NA": {"billing_rule": "EQUAL_ROI"},
                                              "2": {"billing_rule": "WAIVE_ACCIDENTAL"}}})");
  std::mt19937 random(1);
  const auto spelling = [&] {
    const std::array forms = {"{}", "{}", " {}", "{}\t", "{}.0", "{}.00", "0{}", "\u00A0{}"};
    return fmt::format(fmt::runtime(forms[random() % forms.size()]),
                       names[random() % names.size()]);
  };

  std::string csv = "app_id,segment,cpc_micros,dwell_ms,billing_token\n";
  std::string json;
  std::vector<std::string> expected;
  Biller biller;
  for (int i = 0; i < 3000; ++i) {
    v1::Click click;
    click.set_app_id(spelling());
    click.set_segment(random() % 4 > 0 ? spelling() : std::array{"", "NULL", "--"}[random() % 3]);
    click.set_cpc_micros(static_cast<int64_t>(random() % 1'000'000));
    click.set_dwell_ms(static_cast<int64_t>(random() % 2500) - 100);
    v1::Charge charge;
    ASSERT_EQ(Outcome(biller.Bill(snapshot, "", click, charge)), "OK");
    if (i % 2 == 0) click.set_billing_token(charge.billing_token());
    expected.push_back(fmt::format("{},{},{},{},{},", v1::Verdict_Name(charge.verdict()),
                                   click.cpc_micros(), charge.charge_micros(),
                                   charge.discount_micros(), charge.threshold_ms()));
    for (const std::string& id : {click.app_id(), click.segment()}) {
      AppendCsvField(id, csv);
      csv += ',';
    }
    csv += fmt::format("{},{},{}\n", click.cpc_micros(), click.dwell_ms(), click.billing_token());
    std::string line = ToJson(click);
    std::erase(line, '\n');
    json += line + "\n";
  }
  options.charges_path = folder.Path("charges.csv");
  for (const std::string& log : {csv, json}) {
    Of(log);
    std::istringstream lines(ValueOf(ReadFile(options.charges_path)));
    std::string line;
    std::getline(lines, line);
    for (const std::string& charge : expected) {
      std::getline(lines, line);
      ASSERT_THAT(line, HasSubstr(charge));
    }
  }
}

}  // namespace
}  // namespace adrank
