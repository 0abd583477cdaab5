#include "models/logs/click_reader.h"

namespace adrank {

class ClickReader::Sink final : public RowSink {
 public:
  Sink(ClickReader& reader, const Layout& layout, DwellUnitCheck& units,
       std::unique_ptr<ClickSink> next)
      : reader_(reader), layout_(layout), units_(units), next_(std::move(next)) {}

  void Add(Row& row) override {
    const ClickColumns& columns = reader_.columns_;
    LoggedClick click = columns.Read(row);
    if (row.ok()) next_->Check(row, click);
    if (row.ok() && !click.key.empty()) {
      if (reader_.reads_ == 0) {
        notes_.Add(row, click);
      } else {
        reader_.repeats_.Apply(row, click, columns);
        if (row.merged()) return;
      }
    }
    // Only now, or a click at the end of a month would be billed again when its dwell came.
    row.ApplyWindow(columns.date, click.date);
    if (!row.ok()) return;
    columns.dwell.Note(row, click.dwell_ms, click.clicks, sizes_);
    next_->Add(row, click);
  }

  void Flush() override {
    notes_.Flush();
    next_->Flush();
  }

  absl::Status Commit() override {
    units_.Add(layout_.file_name, sizes_);
    reader_.repeats_.Commit(std::move(notes_), layout_);
    return next_->Commit();
  }

 private:
  ClickReader& reader_;
  const Layout& layout_;
  DwellUnitCheck& units_;
  std::unique_ptr<ClickSink> next_;
  RepeatedClicks::Batch notes_;
  DwellSizes sizes_;
};

absl::StatusOr<RowCounts> ClickReader::Read(
    const std::function<std::unique_ptr<ClickSink>()>& make_sink) {
  DwellUnitCheck units;
  ADRANK_ASSIGN_OR_RETURN(RowCounts rows,
                          ReadLog(files_, columns_.schema, options_, [&](const Layout& layout) {
                            return std::make_unique<Sink>(*this, layout, units, make_sink());
                          }));
  ADRANK_RETURN_IF_ERROR(units.Check(options_));
  if (++reads_ == 1) {
    first_rows_ = rows.rows;
    has_repeats_ = repeats_.Settle();
  } else if (rows.rows != first_rows_) {
    // The findings of the first read are by line, and would now fall on other rows.
    return absl::UnavailableError(
        fmt::format("{}: the click log changed while it was read; run this on a finished one",
                    files_.front().name));
  }
  return rows;
}

}  // namespace adrank
