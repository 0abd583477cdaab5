#include "models/logs/log_reader.h"

#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include "core/base/file.h"
#include "core/base/text.h"
#include "models/logs/dwell_column.h"
#include "models/logs/values.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class LogReader : public testing::Test {
 protected:
  // The rows as "id=dwell", or the error.
  std::string ReadPaths(const std::vector<std::string>& paths) {
    Schema schema = {.what = "log"};
    const int id = schema.Require("ad_id");
    const DwellColumn dwell(schema);
    const int date = schema.Add("date");
    std::string text;
    const auto parse = [&](Row& row) {
      const auto day = row.DateInWindow(date);
      const std::string_view ad_id = row.Id(id);
      return fmt::format("{}={}{} ", ad_id, dwell.Read(row).value_or(-1),
                         day ? "@" + FormatIsoDate(*day) : "");
    };
    const auto files = ListLogFiles(paths);
    if (!files.ok()) return Outcome(files);
    const auto counts = ReadLog(*files, schema, options,
                                InOrder<std::string>(parse, [&](std::span<std::string> rows) {
                                  for (const std::string& row : rows) text += row;
                                  return absl::OkStatus();
                                }));
    if (!counts.ok()) return Outcome(counts);
    summary = DescribeRows("log", *counts);
    return text;
  }

  std::string Read(std::string_view content) {
    return ReadPaths({folder.Write("log.csv", content)});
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
  std::string summary;
};

TEST_F(LogReader, GivesTheSameRowsHoweverTheFileWasSaved) {
  const std::string clean = "ad_id,dwell_ms\n007,1800\nb,\n";
  for (const std::string& content : std::vector<std::string>{
           clean, "ad_id;dwell_ms\n007;1800,0\nb;NULL", "ad_id\tdwell_ms\n007\t1.8e3\nb\t\\N\n",
           "ad_id|dwell_ms\n007|1800.0\nb|NA\n",
           "\xEF\xBB\xBF\"ad_id\",\"dwell_ms\"\r\n\"007\",\"1800\"\r\n\"b\",\"\"\r\n",
           "ad_id,dwell_ms\r007,1800\rb,\r", "ad_id,dwell_ms\r\r\n007,1800\r\r\nb,\r\r\n",
           " Dwell MS , note,AD-ID\n 1800 ,\"a, \"\"long\"\"\nnote\", 007\n,5\" screen,b\n",
           "Clicks, April\n\"unclosed\n\nsep=;\nad_id;dwell_ms\n007;1 800\nb;\n",
           "ad_id,dwell_ms,,\n\n007,1800,,\n,,,\nb,,,\n\n\x1A", "ad_id,dwell_s\n007,1.8\nb,nan\n",
           "ad_id,dwell_ms\n007,\"1,800.0\"\n\uFEFFad_id,dwell_ms\nb,\n",
           "{\"ad_id\": \"007\", \"dwell_ms\": 1800.0, \"x\": [{}]}\r\n\n{\"AD_ID\": \"b\"}",
           "[Report]\n{April}\n" + clean, Gzip(clean),
           Gzip("ad_id,dwell_ms\n007,") + Gzip("1800\nb,\n"), Zstd(clean),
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
          {"title\nad_id,dwell_ms\na,-5\n", R"(log.csv:3: column dwell_ms: "-5" is negative)"},
          {"ad_id,dwell_ms\na,inf\n", "is not a number"},
          {"ad_id,dwell_ms\nNULL,5\n", "log.csv:2: column ad_id: the value is missing"},
          {"ad_id,dwell_ms\n1.23457E+15,5\n", "rounded by a spreadsheet"},
          {"ad_id,dwell_ms\na,5\nGrand Total,5\n",
           "log.csv:3: column ad_id: \"Grand Total\" marks a row of totals"},
          {"ad_id,dwell_ms\na,1,800\n", "has 3 fields and the header has 2"},
          {"ad_id,dwell_ms\na,1\nTotal\n", "log.csv:3: the row has 1 fields"},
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
      "ad_id,dwell_ms,date\na,1,2022-04-25\n\nb,-1,2022-04-25\nad_id,dwell_ms,date\nc,3,2022-04-"
      "24\nd,x,2022-04-26\n";
  options.since = ParseIsoDate("2022-04-25");
  options.max_bad_rows = 1;
  EXPECT_THAT(Read(content), HasSubstr("more than 1 rows are bad"));
  options.max_bad_rows = 2;
  EXPECT_EQ(Read(content), "a=1@2022-04-25 ");
  EXPECT_THAT(summary, AllOf(HasSubstr("6 rows, 1 used, 1 empty, 1 repeating the header, 1 outside "
                                       "--since and --until, 2 bad"),
                             HasSubstr("log.csv:4"), HasSubstr("log.csv:7")));
}

TEST_F(LogReader, ReadsASparkFolderWithItsPartitions) {
  folder.Write("out/_SUCCESS", "");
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
  options.columns =
      ValueOf(ColumnMap::Parse(std::vector<std::string>{"ad_id=Creative", "dwell_s=dwell_ms"}));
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

TEST(LogValues, DatesAndFlagsInTheirUsualSpellings) {
  for (const char* text :
       {"2022-04-25", "20220425", "2022-04-25T23:59:59.5-07:00", "2022-04-25 08:00", "1650931199",
        "1650931199000", "2022/4/25", "25.04.2022", "4/25/2022 8:00", "25/04/22", "25-Apr-22",
        "April 25, 2022"}) {
    EXPECT_EQ(FormatIsoDate(ValueOf(ParseLogDate(text, DateOrder::kUnknown))), "2022-04-25")
        << text;
  }
  EXPECT_EQ(FormatIsoDate(ValueOf(ParseLogDate("04/05/2022", DateOrder::kDayFirst))), "2022-05-04");
  for (const char* text : {"2022-02-30", "44676", "9999-12-31", "1970-01-01", "Monday"})
    EXPECT_FALSE(ParseLogDate(text, DateOrder::kUnknown).ok()) << text;
  for (const char* text : {"1", "TRUE", "Yes", "t", "1.0"})
    EXPECT_EQ(ParseLogFlag(text), true) << text;
  for (const char* text : {"0", "false", "NO", "0.0"}) EXPECT_EQ(ParseLogFlag(text), false) << text;
  EXPECT_EQ(ParseLogFlag("2"), std::nullopt);
}

}  // namespace
}  // namespace adrank
