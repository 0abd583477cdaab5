#include "models/logs/log_reader.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <random>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/base/written_number.h"
#include "models/logs/dwell_column.h"
#include "models/logs/log_writer.h"
#include "models/logs/values.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class LogReader : public testing::Test {
 protected:
  // The rows as "id=dwell", or the error.
  std::string ReadPaths(const std::vector<std::string>& paths) {
    Schema schema = {.what = "log"};
    const int id = schema.Require("ad_id");
    const DwellColumn dwell(schema);
    const int date = schema.Add("date");
    const int token = schema.Add("billing_token");
    std::string text;
    const auto parse = [&](Row& row) {
      const auto day = row.DateInWindow(date);
      const std::string_view ad_id = row.Id(id);
      return fmt::format("{}={}{}{} ", ad_id, dwell.Read(row).value_or(-1),
                         day ? "@" + FormatIsoDate(*day) : "", row.Text(token));
    };
    const auto files = ListLogFiles(paths);
    code = files.status().code();
    if (!files.ok()) return Outcome(files);
    const auto counts = ReadLog(*files, schema, options,
                                InOrder<std::string>(parse, [&](std::span<std::string> parsed) {
                                  for (const std::string& row : parsed) text += row;
                                  return absl::OkStatus();
                                }));
    code = counts.status().code();
    if (!counts.ok()) return Outcome(counts);
    rows = *counts;
    return text;
  }

  std::string Read(std::string_view content) {
    return ReadPaths({folder.Write("log.csv", content)});
  }

  void Map(const std::vector<std::string>& names, const std::vector<std::string>& constants = {}) {
    options.columns = ValueOf(ColumnMap::Parse(names, constants));
  }

  std::string Gzip(const std::string& text) const {
    gzFile file = gzopen(folder.Path("z").c_str(), "wb0");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    return ValueOf(ReadFile(folder.Path("z")));
  }

  static std::string Zstd(const std::string& text) {
    std::string bytes(ZSTD_compressBound(text.size()), 0);
    bytes.resize(ZSTD_compress(bytes.data(), bytes.size(), text.data(), text.size(), 1));
    return bytes;
  }

  ScratchFolder folder;
  LogOptions options;
  RowCounts rows;
  absl::StatusCode code = absl::StatusCode::kOk;
};

TEST_F(LogReader, GivesTheSameRowsHoweverTheFileWasSaved) {
  const std::string clean = "ad_id,dwell_ms\n007,1800\nb,\n";
  for (const std::string& content : std::vector<std::string>{
           clean,
           "ad_id;dwell_ms\n007;1800,0\nb;NULL",
           "ad_id\tdwell_ms\n007\t1.8e3\nb\t\\N\n",
           "ad_id|dwell_ms\n007|1800.0\nb|NA\n",
           "\xEF\xBB\xBF\"ad_id\",\"dwell_ms\"\r\n\"007\",\"1800\"\r\n\"b\",\"\"\r\n",
           "ad_id,dwell_ms\r007,1800\rb,\r",
           "ad_id,dwell_ms\r\r\n007,1800\r\r\nb,\r\r\n",
           " Dwell MS , note,AD-ID\n 1800 ,\"a, \"\"long\"\"\nnote\", 007\n,5\" screen,b\n",
           "Clicks, April\n\"unclosed\n\nsep=;\nad_id;dwell_ms\n007;1 800\nb;\n",
           "ad_id,dwell_ms,,\n\n007,1800,,\n,,,\nb,,,\n\n\x1A",
           "ad_id,dwell_s\n007,1.8\nb,nan\n",
           "ad_id,dwell_ms\n007,\"1,800.0\"\n\uFEFFad_id,dwell_ms\nb,\n",
           "{\"ad_id\": \"007\", \"dwell_ms\": 1800.0, \"x\": [{}]}\r\n\n{\"AD_ID\": \"b\"}",
           "adId,DwellMS\n\uFEFF007,1800\n\uFEFF\uFEFF\"b\", --\n",
           "ad_id,title,dwell_ms\n007,\"a 55\\\" TV, today\",1800\nb,\"\\\"Best\\\"\",-nan\n",
           "ad_id\ttitle\tdwell_ms\n007\t\"Best of the y...\t1800\nb\tTV 55\"\t\n",
           "ad_id\ttitle\tdwell_ms\n007\t\"Best\" shoes\t1800\nb\t\"two\nlines\"\t\n",
           "{\"adId\": \"007\", \"dwellMs\": \"1800\"}\n{\"ad_id\": \"b\", \"dwell_ms\": NaN}",
           Gzip(clean) + std::string(100, 0),
           "[Report]\n{April}\n" + clean,
           Gzip(clean),
           Gzip("ad_id,dwell_ms\n007,") + Gzip("1800\nb,\n"),
           Zstd(clean),
           Zstd("ad_id,dwell_ms\n007,") + Zstd("1800\nb,\n")}) {
    EXPECT_EQ(Read(content), "007=1800 b=-1 ") << content;
  }
}

TEST_F(LogReader, AFaultNamesFileLineColumnAndRemedy) {
  for (
      const auto& [content, message] : std::vector<std::pair<std::string, std::string>>{
          {"creative,dwell_ms\n1,2\n",
           R"(log.csv:1: the log has no column ad_id; found "creative", "dwell_ms". Name yours with --column ad_id=NAME)"},
          {"ad_id,dwell_ms\n\"a\nb\",1\nc,\"1,800\"\n",
           R"(log.csv:4: column dwell_ms: "1,800" could be 1800 or 1.8; give --decimal-mark)"},
          {"ad_id;dwell_s\na;1.800\n", "could be 1.8 or 1800"},
          {"ad_id\tdwell_ms\na\t1.800\n", "could be 1.8 or 1800"},
          {"title\nad_id,dwell_ms\na,x\n", R"(log.csv:3: column dwell_ms: "x" is not a number)"},
          {"{\"ad_id\": \"NaN \\\" NaN\", \"dwell_ms\": -Infinity}",
           R"("-Infinity" is not a number)"},
          {"{\"ad_id\": [1, 2], \"dwell_ms\": 1}", R"(column ad_id: "[1,2]" is a list)"},
          {"{\"ad_id\": \"a\", \"dwell\": 1}", "has no column dwell_ms or dwell_s"},
          {"{\"ad\": \"a\", \"dwell_ms\": 1}", "has no column ad_id"},
          {"ad_id,dwell_ms\na,inf\n", "is not a number"},
          {"ad_id,dwell_ms\nNULL,5\n", "log.csv:2: column ad_id: the value is missing"},
          {"ad_id,dwell_ms\n1.23457E+15,5\n", "rounded by a spreadsheet"},
          {"ad_id,dwell_ms\na,1,800\n", "has 3 fields and the header has 2"},
          {"ad_id,dwell_ms\na,1\nThe end\n", "log.csv:3: the row has 1 fields"},
          {"ad_id,dwell_ms\n\"a,1\nb,2\n", "log.csv:2: the quotes do not pair up"},
          {"ad_id,dwell_ms\ncaf\xE9,1\n", "log.csv:2: the text is not UTF-8"},
          {std::string("\xFF\xFE"
                       "a\0d\0",
                       6),
           "UTF-16"},
          {"PK\x03\x04", "workbook"},
          {"ad_id,AD_ID,dwell_ms\na,b,1\n", "two columns are called"},
          {"ad_id,dwell_ms,date\na,1,04/05/2022\n",
           "could be 2022-04-05 or 2022-05-04; give --date-order"},
          {"", "the file is empty"},
          {"ad_id,dwell_ms\n", "no rows"},
          {"{\"ad_id\": \"a\", \"dwell_ms\": 1}\n{\"ad_id\"\n",
           "log.csv:2: the line is not one JSON object"},
          {"{\"ad_id\": \"a\", \"dwell_ms\": 1, \"dwell_ms\": 2}\n", "a second value"},
          {"[\n{\"ad_id\": \"a\",\n\"dwell_ms\": 1}\n]\n", "not JSON Lines"},
          {"ad_id,dwell_ms\n" + std::string(3 << 20, 'x'),
           "log.csv:2: the row is past the limit of 1 MiB"},
          {"ad_id,dwell_ms" + std::string(20'000, ',') + "x\n", "more than 10000 columns"}}) {
    EXPECT_THAT(Read(content), HasSubstr(message));
  }
}

TEST_F(LogReader, AWholeNumberIdLosesOnlyThePointThatADataFrameGaveIt) {
  EXPECT_EQ(Read("ad_id,dwell_ms\n1001.0,1\n007.0,2\nv1.0,3\n1.50,4\n"),
            "1001=1 007.0=2 v1.0=3 1.50=4 ");
}

TEST_F(LogReader, RefusesAnArchiveThatIsCutOrDamaged) {
  const std::string text = "ad_id,dwell_ms\na,1800\nb,2000\n";
  for (const std::string& whole : {Gzip(text), Zstd(text)}) {
    for (size_t size = 4; size < whole.size(); ++size)
      EXPECT_THAT(Read(whole.substr(0, size)), HasSubstr("truncated or damaged")) << size;
  }
  std::string damaged = Gzip(text);
  damaged[damaged.find("1800")] = '9';
  EXPECT_THAT(Read(damaged), HasSubstr("truncated or damaged"));
  for (const std::string& whole : {Gzip(text), Zstd(text)}) {
    for (const std::string& after : {"X" + whole.substr(1), whole.substr(0, 1), text}) {
      EXPECT_THAT(Read(whole + after), HasSubstr("truncated or damaged"));
    }
  }
}

TEST_F(LogReader, KeepsQuotedLinesWholeAndCountsLinesAcrossChunks) {
  std::string content = "ad_id,note,dwell_ms\n";
  std::string expected;
  for (int i = 0; i < 100'000; ++i) {
    content += fmt::format("a{0},\"one,\n\"\"two\"\"\n{0},x,1\",{0}\n", i);
    expected += fmt::format("a{0}={0} ", i);
  }
  EXPECT_TRUE(Read(content) == expected);
  EXPECT_TRUE(Read(Zstd(content)) == expected);
  EXPECT_THAT(Read(content + "b,,bad\n"), HasSubstr("log.csv:300002: column dwell_ms"));
}

TEST_F(LogReader, AccountsForEveryRow) {
  const std::string content =
      "ad_id,dwell_ms,date\na,1,2022-04-25\n\nb,?,2022-04-25\nad_id,dwell_ms,date\nc,3,2022-04-"
      "24\nd,x,2022-04-26\n";
  options.since = ParseIsoDate("2022-04-25");
  options.max_bad_rows = 1;
  EXPECT_THAT(Read(content), HasSubstr("more than 1 rows are bad"));
  options.max_bad_rows = 2;
  EXPECT_EQ(Read(content), "a=1@2022-04-25 ");
  EXPECT_EQ(std::tuple(rows.rows, rows.used, rows.empty, rows.repeated_headers, rows.outside_window,
                       rows.bad),
            std::tuple(6, 1, 1, 1, 1, 2));
  EXPECT_THAT(rows.errors, ElementsAre(HasSubstr("log.csv:4"), HasSubstr("log.csv:7")));
}

TEST_F(LogReader, TakesANegativeDwellAsUnmeasuredAndCountsIt) {
  EXPECT_EQ(Read("ad_id,dwell_ms\na,-239000\nb,0\nc,-0.5\n"), "a=-1 b=0 c=-1 ");
  EXPECT_EQ(rows.negative_dwells, 2);
}

TEST_F(LogReader, NeverLetsAQuoteSwallowRows) {
  const std::string joined = "ad_id,title,dwell_ms\na,\"Best,1\nb,Plain,2\nc,TV 55\",3\n";
  EXPECT_THAT(Read(joined), AllOf(HasSubstr("log.csv:2: a quote opens"), HasSubstr("--quotes")));
  options.quotes = Quotes::kNone;
  EXPECT_EQ(Read(joined), "a=1 b=2 c=3 ");
  options.quotes = Quotes::kDoubled;
  EXPECT_EQ(Read(joined), "a=3 ");

  options.quotes = Quotes::kUnknown;
  options.max_bad_rows = 1;
  EXPECT_EQ(Read("ad_id,title,dwell_ms\na,\"Best,1\nb,Plain,2\n"), "b=2 ");
}

// Each writer's text is read back whole, with titles that are made to confuse it with another's.
TEST_F(LogReader, ReadsWhatEachKindOfWriterWritesAcrossChunks) {
  enum Writer : uint8_t { kStandard, kSpark, kPlainTabs };
  std::mt19937 random(1);
  const std::vector<std::string> parts = {"\"", "55\"", "\"Best", "a, b", "C:\\", " ", "shoes"};
  for (const Writer writer : {kStandard, kSpark, kPlainTabs}) {
    const char separator = writer == kPlainTabs ? '\t' : ',';
    std::string content = fmt::format("ad_id{0}title{0}dwell_ms\n", separator);
    std::string expected;
    for (int i = 0; i < 120'000; ++i) {
      std::string title;
      for (size_t count = random() % 5; count > 0; --count) title += parts[random() % parts.size()];
      if (writer != kPlainTabs && random() % 8 == 0) title += "\nmore";
      std::string field = title;
      if (writer == kSpark) {
        field = '"' + absl::StrReplaceAll(title, {{"\"", "\\\""}, {"\\", "\\\\"}}) + '"';
      } else if (writer == kStandard) {
        field.clear();
        AppendCsvField(title, field);
      }
      content += fmt::format("a{1}{0}{2}{0}{1}\n", separator, i, field);
      expected += fmt::format("a{0}={0} ", i);
    }
    const std::string read = Read(content);
    EXPECT_TRUE(read == expected) << int{writer} << ": " << read.substr(0, 200);
  }
}

TEST_F(LogReader, RefusesOrSkipsARowOfTotalsWhereverItsLabelIs) {
  for (const char* total : {"x,Total: Account,9", "x,Grand Total:,9", "TOTAL,b,9", "Totals",
                            ",,9,Grand total", "x, \"Subtotal\",9", "Total - search,b,9"}) {
    const std::string content = fmt::format("day,ad_id,dwell_ms\nTotal Wine,a,1\n{}\n", total);
    options.total_rows = TotalRows::kRefuse;
    EXPECT_THAT(Read(content), AllOf(HasSubstr("log.csv:3"), HasSubstr("marks a row of totals")));
    options.total_rows = TotalRows::kSkip;
    EXPECT_EQ(Read(content), "a=1 ");
    EXPECT_EQ(rows.totals, 1);
  }
  EXPECT_EQ(Read(R"({"ad_id": "a", "dwell_ms": 1}
                    {"day": "Total", "ad_id": "a", "dwell_ms": 1})"),
            "a=1 ");
  options.total_rows = TotalRows::kKeep;
  EXPECT_EQ(Read("ad_id,dwell_ms\nTotal,1\n"), "Total=1 ");
}

TEST_F(LogReader, DoesNotMissAnOptionalColumnWithoutAWord) {
  EXPECT_EQ(Read("ad_id,dwell_ms,billingToken\na,1,T\n"), "a=1T ");
  EXPECT_EQ(Read("ad_id,adId,dwell_ms\na,b,1\n"), "a=1 ");
  for (const char* name : {"billing_tokens", "biling_token", "billingTokne"}) {
    EXPECT_THAT(Read(fmt::format("ad_id,dwell_ms,{}\na,1,T\n", name)),
                HasSubstr(fmt::format("give --column billing_token={}", name)));
  }
  EXPECT_EQ(Read("ad_id,dwell_ms,token,event_date,data,update\na,1,T,,,\n"), "a=1 ");
  EXPECT_THAT(rows.similar_columns,
              ElementsAre(Pair("event_date", "date"), Pair("token", "billing_token")));
  Map({"billing_token="});
  EXPECT_EQ(Read("ad_id,dwell_ms,billing_tokens,billing_token\na,1,T,U\n"), "a=1 ");
  EXPECT_EQ(Outcome(options.columns.CheckAllFound()), "OK");
}

TEST_F(LogReader, TakesConstantsAndAHeaderFromOptions) {
  Map({}, {"ad_id=z"});
  EXPECT_EQ(Read("ad_id,dwell_ms\na,1\n"), "a=1 ");
  EXPECT_THAT(Outcome(options.columns.CheckAllFound()), HasSubstr("--set ad_id=z had no effect"));
  EXPECT_EQ(Read("dwell_ms\n1\n2\n"), "z=1 z=2 ");
  EXPECT_EQ(Outcome(options.columns.CheckAllFound()), "OK");

  Map({});
  options.headers = {{"bucket", "clicks", "hides"}, {"dwell_ms", "", "ad_id"}};
  EXPECT_EQ(Read("1\tx\ta\n2\t\tb\n"), "a=1 b=2 ");
  EXPECT_EQ(Read("ad_id,dwell_ms\na,1\n"), "a=1 ");
  EXPECT_THAT(Read("1,a\n"), HasSubstr("--header has 3 names"));
}

TEST_F(LogReader, ReadsNestedKeysAndKeysThatSomePartsOfJsonLack) {
  folder.Write("out/part-0.json", R"({"ad": {"id": "a"}})");
  std::string late;
  while (late.size() < 3 * kMaxRecordBytes) late += "{}" + std::string(1000, ' ') + "\n";
  folder.Write("out/part-1.json", late + R"({"ad": {"id": "b"}, "visit": {"seconds": 1.234}})");
  Map({"ad_id=ad.id", "dwell_s=visit.seconds"});
  options.decimal_mark = ',';  // It is not for the numbers of JSON.
  EXPECT_EQ(ReadPaths({folder.Path("out")}), "a=-1 b=1234 ");
  EXPECT_EQ(Outcome(options.columns.CheckAllFound()), "OK");
}

TEST_F(LogReader, RefusesAFolderThatKeepsOldRows) {
  int tables = 0;
  for (const auto& [marker, kind] : {std::pair("_delta_log/0.json", "Delta"),
                                     {".hoodie/hoodie.properties", "Hudi"},
                                     {"metadata/v1.metadata.json", "Iceberg"},
                                     {"_spark_metadata/0", "Spark stream"}}) {
    const std::string table = fmt::format("in{}/table/", ++tables);
    folder.Write(table + marker, "{}");
    folder.Write(table + "data/part-0.csv", "ad_id,dwell_ms\na,1\n");
    for (const char* part : {"..", ".", "data"}) {
      EXPECT_THAT(ReadPaths({folder.Path(table + part)}), HasSubstr(kind)) << part;
    }
  }
}

TEST_F(LogReader, GivesFailuresOfInputCodesOfTheirOwn) {
  ReadPaths({folder.Path("absent.csv")});
  EXPECT_EQ(code, absl::StatusCode::kNotFound);
  Read(Gzip("ad_id,dwell_ms\na,1\n").substr(0, 20));
  EXPECT_EQ(code, absl::StatusCode::kDataLoss);
  Read("ad_id,dwell_ms\na,x\n");
  EXPECT_EQ(code, absl::StatusCode::kInvalidArgument);
  EXPECT_EQ(FileError("read", "x", EACCES).code(), absl::StatusCode::kPermissionDenied);
  EXPECT_EQ(FileError("read", "x", EIO).code(), absl::StatusCode::kUnavailable);
  EXPECT_EQ(WriteFile("/dev/full", "x").code(), absl::StatusCode::kResourceExhausted);
}

TEST_F(LogReader, ReadsWhatTheWriterCompressesByName) {
  for (const auto& [name, magic] :
       {std::pair("a.csv", "ad_id"), {"a.csv.gz", "\x1F\x8B"}, {"a.CSV.ZST", "\x28\xB5"}}) {
    LogWriter writer = ValueOf(LogWriter::CreateCsv(folder.Path(name), {}));
    std::string rows_text = "ad_id,dwell_ms\n";
    std::string expected;
    for (int i = 0; i < 50'000; ++i) {
      rows_text += fmt::format("{},1\n", StableHash("", i));
      expected += fmt::format("{}=1 ", StableHash("", i));
    }
    writer.Write(rows_text.substr(0, 10));
    writer.Write(rows_text.substr(10));
    EXPECT_EQ(Outcome(writer.Commit()), "OK");
    EXPECT_TRUE(ValueOf(ReadFile(folder.Path(name))).starts_with(magic));
    EXPECT_TRUE(ReadPaths({folder.Path(name)}) == expected);
  }
  for (const char* name : {"a.xlsx", "a.jsonl.gz", "a.csv.bz2", "a.parquet.gz"}) {
    EXPECT_THAT(Outcome(LogWriter::CreateCsv(folder.Path(name), {})), HasSubstr("would not be"));
  }
}

TEST_F(LogReader, ReadsASparkFolderWithItsPartitions) {
  folder.Write("out/_SUCCESS", "");
  folder.Write("out/result.csv.metadata", std::string(9, 0));
  folder.Write("out/date=2022-04-26/part-0.csv", "dwell_ms;ad_id\n2;b\n");
  folder.Write("out/date=2022-04-25/part-0.csv.gz", Gzip("ad_id,dwell_ms\na,1\n"));
  folder.Write("out/date=2022-04-25/.part-0.csv.gz.crc", "junk");
  folder.Write("out/date=2022-04-25/part-1.csv", "");
  EXPECT_EQ(ReadPaths({folder.Path("out")}), "a=1@2022-04-25 b=2@2022-04-26 ");
  EXPECT_THAT(ReadPaths({folder.Path("out"), folder.Path("out/date=2022-04-26/part-0.csv")}),
              HasSubstr("given twice"));
  folder.Write("out/_temporary/0", "");
  EXPECT_THAT(ReadPaths({folder.Path("out")}), HasSubstr("still being written"));
}

TEST_F(LogReader, AMappedColumnOutranksOursAndMustExistSomewhere) {
  Map({"ad_id=Creative", "dwell_s=dwell_ms"});
  EXPECT_EQ(Read("ad_id,dwell_ms\na,2\n"), "a=2000 ");
  EXPECT_THAT(Outcome(options.columns.CheckAllFound()),
              HasSubstr("--column ad_id=Creative matched nothing"));
  EXPECT_EQ(Read("ad_id,creative,dwell_ms\na,b,2\n"), "b=2000 ");
  EXPECT_EQ(Outcome(options.columns.CheckAllFound()), "OK");
  EXPECT_EQ(Read("{\"creative\": \"b\", \"dwell_ms\": 2}\n"), "b=2000 ");
}

TEST(LogValues, NumbersHaveOneReadingOrNone) {
  for (const auto& [text, number] : std::map<std::string, double>{{"+1800", 1800},
                                                                  {"1,8", 1.8},
                                                                  {"0,125", 0.125},
                                                                  {"1.800,5", 1800.5},
                                                                  {"1,234,567", 1234567},
                                                                  {"1'800", 1800},
                                                                  {"1\u202F800,5", 1800.5},
                                                                  {"2.5%", 0.025},
                                                                  {"1,8E+03", 1800},
                                                                  {"1800.000", 1800}}) {
    EXPECT_EQ(ValueOf(ParseWrittenNumber(text, 0, true)), number) << text;
  }
  for (const char* text :
       {"1,800", "1.800", "1,80,0", "12 34", "1.2.3", "0x10", "$5", "1e999", "-", "%"})
    EXPECT_FALSE(ParseWrittenNumber(text, 0, true).ok()) << text;
  EXPECT_EQ(ValueOf(ParseWrittenNumber("1,800", '.', true)), 1800);
  EXPECT_EQ(ValueOf(ParseWrittenNumber("1,800", ',', true)), 1.8);
  EXPECT_EQ(ValueOf(ParseWrittenNumber("1.800", ',', false)), 1800);
  EXPECT_EQ(ValueOf(ParseWrittenNumber("1.800", 0, false)), 1.8);
}

TEST(LogValues, AMarkInAWholeNumberPartsThousandsWhereItCannotBeTheDecimalOne) {
  EXPECT_EQ(ParseGroupedWhole("48,678", ','), 48678);
  EXPECT_EQ(ParseGroupedWhole("48,000", '\t'), 48000);
  EXPECT_EQ(ParseGroupedWhole("48.678", ';'), 48678);
  for (const auto& [text, separator] :
       {std::pair("48.678", ','), {"48,678", ';'}, {"48.000", ';'}, {"0,678", ','}}) {
    EXPECT_EQ(ParseGroupedWhole(text, separator), std::nullopt) << text;
  }
}

TEST(LogValues, AnInstantIsExactWithAZoneAndElseTheEarliestOfItsDay) {
  const auto instant = [](std::string_view text) {
    return EarliestUnixSeconds(text, ValueOf(ParseLogDate(text, DateOrder::kUnknown)));
  };
  for (const char* text :
       {"1650931199", "1650931199123", "2022-04-25T23:59:59Z", "2022-04-25T16:59:59.5-07:00",
        "2022-04-25 23:59:59+00", "2022-04-25 23:59:59.000001 UTC"}) {
    EXPECT_EQ(instant(text), 1650931199) << text;
  }
  for (const char* text : {"2022-04-26", "2022-04-26 08:00:00", "2022042608"}) {
    EXPECT_EQ(instant(text), 1650931200 - 14 * 3600) << text;
  }
}

TEST(LogValues, DatesAndFlagsInTheirUsualSpellings) {
  for (const char* text : {"2022-04-25",
                           "20220425",
                           "2022-04-25T23:59:59.5-07:00",
                           "2022-04-25 08:00",
                           "1650931199",
                           "1650931199000",
                           "2022/4/25",
                           "25.04.2022",
                           "4/25/2022 8:00",
                           "25/04/22",
                           "25-Apr-22",
                           "April 25, 2022",
                           "2022042501",
                           "202204251305",
                           "20220425130509",
                           "20220425000104008",
                           "1650931199000000",
                           "1650931199000000000",
                           "1650931199.25",
                           "2022-04-25-13:05:09",
                           "20220425T130509Z"}) {
    EXPECT_EQ(FormatIsoDate(ValueOf(ParseLogDate(text, DateOrder::kUnknown))), "2022-04-25")
        << text;
  }
  EXPECT_EQ(FormatIsoDate(ValueOf(ParseLogDate("04/05/2022", DateOrder::kDayFirst))), "2022-05-04");
  EXPECT_EQ(FormatIsoDate(ValueOf(ParseLogDate("04.05.2022", DateOrder::kMonthFirst))),
            "2022-04-05");
  const auto today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
  EXPECT_EQ(Outcome(ParseLogDate(FormatIsoDate(today + std::chrono::days(2)), {})), "OK");
  EXPECT_THAT(Outcome(ParseLogDate(FormatIsoDate(today + std::chrono::days(40)), {})),
              HasSubstr("far in the future"));
  for (const char* text : {"2022-02-30", "14102100", "44676", "9999-12-31", "1970-01-01", "Monday"})
    EXPECT_FALSE(ParseLogDate(text, DateOrder::kUnknown).ok()) << text;
  for (const char* text : {"1", "TRUE", "Yes", "t", "1.0"})
    EXPECT_EQ(ParseLogFlag(text), true) << text;
  for (const char* text : {"0", "false", "NO", "0.0"}) EXPECT_EQ(ParseLogFlag(text), false) << text;
  EXPECT_EQ(ParseLogFlag("2"), std::nullopt);
}

}  // namespace
}  // namespace adrank
