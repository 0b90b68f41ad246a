#include "linalg/team/team.hpp"

#include "lang/recorder.hpp"

namespace lanewise::detail::dense {
namespace {

Value combined(Fold kind, const Value& a, const Value& b) {
  return kind == Fold::sum ? a + b : kind == Fold::least ? min(a, b) : max(a, b);
}

class Lane final : public Team {
 public:
  Matrix matrix(const Index& rows, const Index& columns, DType type) override {
    return matrix_of_variables(rows.most(), columns.most(), type);
  }

  void each(const Span& items, const Step& step) override { loop(items, step); }
  void by_rows(const Span& rows, const RowStep& step) override {
    loop(rows, [&](const Index& i) { step(i, std::bind_front(&Lane::loop, this)); });
  }

  Value fold(Fold kind, const Value& first, const Span& items, const Term& term) override {
    Value total = first;
    loop(items, [&](const Index& k) { total = combined(kind, total, term(k)); });
    return total;
  }

  void sums(const Span& items, const Span& along, const Entries& zeros, const AddTerms& add,
            const UseTotals& use) override {
    loop(items, [&](const Index& item) {
      Entries totals = zeros;
      loop(along, [&](const Index& k) { add(item, k, totals); });
      use(item, totals);
    });
  }

  void sync() override {}

  void loop(const Span& items, const Step& step) override {
    if (items.begin.known() && items.end.known()) {
      for (int k = items.begin.most(); k < items.end.most(); ++k) step(k);
      return;
    }
    for (const Value k : range(items.begin.value(), items.end.value())) step(k);
  }
};

/// Its lanes are a rectangle, whose rows take a matrix's rows.
class Group final : public Team {
 public:
  Group(const AnyLanes& lanes, DType type)
      : height_(static_cast<int>(stated_group()[1])),
        width_(static_cast<int>(stated_group()[2])),
        y_(lanes.local_index(1)),
        x_(lanes.local_index(2)),
        partials_(shared_array(part_type(type), {is_complex(type) ? 4 : 3, height_, width_},
                               uninitialized)) {}

  Matrix matrix(const Index& rows, const Index& columns, DType type) override {
    // An odd pitch spreads a column over the banks.
    return shared_matrix(rows, columns, columns.most() | 1, type);
  }

  /// The rows that a subgroup takes together lie side by side in the 32 banks.
  Matrix matrix_for_rows(const Index& rows, const Index& columns, DType type) override {
    if (rows.most() > widest_for_rows) return matrix(rows, columns, type);
    return shared_matrix(rows, columns, columns.most() + ((width_ - columns.most()) & 31), type);
  }

  void each(const Span& items, const Step& step) override {
    share(items, step);
    barrier();
  }

  void by_rows(const Span& rows, const RowStep& step) override {
    const auto across = [&](const Span& columns, const Step& each_column) {
      for (const Value j : range(columns.begin.value() + x_, columns.end.value(), width_))
        each_column(j);
    };
    for (const Value i : range(rows.begin.value() + y_, rows.end.value(), height_)) step(i, across);
    barrier();
  }

  Value fold(Fold kind, const Value& first, const Span& items, const Term& term) override {
    Value own = first;
    share(items, [&](const Index& k) { own = combined(kind, own, term(k)); });
    return kind == Fold::sum     ? group_sum(own)
           : kind == Fold::least ? group_min(own)
                                 : group_max(own);
  }

  void sums(const Span& items, const Span& along, const Entries& zeros, const AddTerms& add,
            const UseTotals& use) override {
    for (const Value first : range(items.begin.value(), items.end.value(), width_)) {
      const Value item = first + x_;
      const Value is_there = item < items.end.value();
      Entries totals = zeros;
      if_(is_there, [&] {
        for (const Value k : range(along.begin.value() + y_, along.end.value(), height_))
          add(item, k, totals);
        for_parts(totals, [&](int part, Value& total) { partials_(part, y_, x_) = total; });
      });
      barrier();
      if_(is_there & (y_ == 0), [&] {
        for (const Value row : range(1, Value(int32, height_)))
          for_parts(totals, [&](int part, Value& total) { total += partials_(part, row, x_); });
        use(item, totals);
      });
      barrier();
    }
  }

  void sync() override { barrier(); }

  void loop(const Span& items, const Step& step) override {
    for (const Value k : range(items.begin.value(), items.end.value())) step(k);
  }

 private:
  void share(const Span& items, const Step& step) const {
    const Value first = items.begin.value() + y_ * width_ + x_;
    for (const Value k : range(first, items.end.value(), height_ * width_)) step(k);
  }

  static void for_parts(Entries& totals, const std::function<void(int, Value&)>& visit) {
    int part = 0;
    for (Entry& total : totals) {
      visit(part++, total.re);
      if (total.is_complex()) visit(part++, total.im);
    }
  }

  int height_, width_;
  Value y_, x_;
  AnyArray partials_;
};

}  // namespace

void Team::each(const Span& rows, const Span& columns, const GridStep& step) {
  by_rows(rows, [&](const Index& i, const Across& across) {
    across(columns, [&](const Index& j) { step(i, j); });
  });
}

void Team::copy(const Matrix& target, const Matrix& source) {
  each(target.rows, target.columns,
       [&](const Index& i, const Index& j) { target.set(i, j, source(i, j)); });
}

void Team::require(const Value& condition, Failure failure) const {
  Recorder& recorder = Recorder::current();
  const Wording wording = wording_of(failure);
  ir::Site site = recorder.builder.program().sites[recorder.last_site()];
  site = {.file = site.file,
          .line = site.line,
          .text = std::string(serves_batch ? "matrix {} of the batch " : "the matrix ") +
                  wording.problem,
          .fix = wording.fix};
  const int number = recorder.builder.add_site(std::move(site));
  recorder.builder.emit(
      {.op = Op::check, .args = {recorder.read(condition.operand(), bool_)}, .site = number});
}

std::unique_ptr<Team> lane_team() { return std::make_unique<Lane>(); }

std::unique_ptr<Team> group_team(const AnyLanes& lanes, DType type) {
  return std::make_unique<Group>(lanes, type);
}

}  // namespace lanewise::detail::dense
